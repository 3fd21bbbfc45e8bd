"""The routes of `multicap review`."""

from functools import cache

from fastapi import FastAPI, HTTPException, Response
from fastapi.responses import FileResponse, JSONResponse
from pydantic import BaseModel

from .access import restrict
from .export import Exporter
from .review import Change, Item, Review
from .server import page_app, preview

SMALL, LARGE = 560, 2_000  # a picture's longer side, on a card and enlarged


class Poll(BaseModel):
    run: str | None = None
    since: int = 0
    wanted: list[str] = []


class Decisions(BaseModel):
    lang: str  # a page that outlives its server goes on only with the same
    changes: list[Change]


def review_app(review: Review, exporter: Exporter, token: str, max_chars: int | None) -> FastAPI:
    app = page_app("review.html")
    restrict(app, token)

    def item_named(name: str) -> Item:
        """A name is only ever looked up, and never made into a path."""
        if name not in review.items:
            raise HTTPException(404, "This review has no such file.")
        return review.items[name]

    @app.post("/changes")
    def changes(poll: Poll) -> Response:
        news = review.changes(poll.since if poll.run == review.run else None, poll.wanted)
        if poll.run != review.run:  # once, as they may be long
            lists = review.lists
            news["lists"] = [[x, lists.values(x), x == lists.keywords] for x in lists.cells]
            news |= {"exports": exporter.offers, "max_chars": max_chars}
        return JSONResponse(news)

    @app.post("/decisions")
    def decisions(asked: Decisions) -> Response:
        if asked.lang != review.lang:
            raise HTTPException(409, "Another review runs here now. Reload the page.")
        items = [item_named(change.name) for change in asked.changes]
        refused = review.decide(asked.changes)
        return JSONResponse({"items": [item.view() for item in items], "refused": refused})

    app.post("/export")(exporter.export)

    @app.get("/picture")
    def picture(name: str, large: bool = False) -> Response:
        return preview(item_named(name).path, LARGE if large else SMALL)

    @cache
    def require_media(item: Item) -> None:
        """Whatever a file is called, it is sent only if it decodes. A link may lead anywhere."""
        preview(item.path, SMALL)

    @app.get("/video")
    def video(name: str) -> Response:
        require_media(item := item_named(name))
        return FileResponse(item.path, stat_result=item.path.stat())

    return app
