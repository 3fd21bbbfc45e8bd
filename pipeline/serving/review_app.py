"""The routes of `multicap review`."""

from functools import cache
from typing import Annotated, Literal

from fastapi import FastAPI, HTTPException, Response
from fastapi.responses import FileResponse, JSONResponse
from pydantic import BaseModel, StringConstraints

from .access import restrict
from .export import Choices, Exporter
from .review import Decision, Item, Review
from .server import page_app, preview

SMALL, LARGE = 560, 2_000  # a picture's longer side, on a card and enlarged


class Poll(BaseModel):
    run: str | None = None
    since: int = 0
    wanted: list[str] = []


class Saved(BaseModel):
    caption: str
    status: Literal["accepted", "edited"]


class Typed(Saved):
    caption: Annotated[
        str,
        StringConstraints(
            strip_whitespace=True, min_length=1, max_length=5_000, pattern=r"^[^\x00]*$"
        ),
    ]


class Change(BaseModel):
    subject: str
    name: str
    saved: Typed | None
    was: Saved | None  # what the page showed as saved


def review_app(review: Review, exporter: Exporter, token: str) -> FastAPI:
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
        return JSONResponse(news | {"exports": exporter.offers()})

    @app.post("/decision")
    def decision(change: Change) -> Response:
        if change.subject != review.subject:
            raise HTTPException(409, "Another review runs here now. Reload the page.")
        item = item_named(change.name)
        done = review.decide(item, _decision(change.saved), _decision(change.was))
        return JSONResponse({"item": item.view(), "conflict": not done})

    @app.post("/export")
    def export(choices: Choices) -> Response:
        return JSONResponse(exporter.export(choices))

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


def _decision(saved: Saved | None) -> Decision | None:
    return (saved.caption, saved.status) if saved else None
