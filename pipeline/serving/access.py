"""Who may use a review: only a person who has its printed address, and only from its own page."""

import hmac
import os
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import platformdirs
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse

PRIVATE = {"Cross-Origin-Resource-Policy": "same-origin", "X-Frame-Options": "DENY"}
NO_TOKEN = "Open the whole address that “multicap review” printed."


def token_for(folder: Path, corrections: Path) -> str:
    """The same at each start of one review, so that a page that was left open goes on."""
    subject = b"\0".join(os.fsencode(path.resolve()) for path in (folder, corrections))
    return hmac.new(_own_key(), subject, "sha256").hexdigest()[:32]


def _own_key() -> bytes:
    # Not in the embedding cache's folder, which a team may share.
    path, new = platformdirs.user_state_path("multicap") / "review-key-1", secrets.token_bytes(32)
    with suppress(OSError):  # it exists, or it cannot be kept and lasts for this start alone
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "xb", opener=partial(os.open, mode=0o600)) as file:
            file.write(new)
    with suppress(OSError):
        return path.read_bytes() or new
    return new


def restrict(app: FastAPI, token: str) -> None:
    """Move every route below `/token/`, where the page's relative addresses find them.

    A cookie would not do: a browser also sends it to the servers on this machine's other ports.
    """

    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        given, _, route = request.scope["path"].removeprefix("/").partition("/")
        if not hmac.compare_digest(given.encode(), token.encode()):
            return JSONResponse({"error": NO_TOKEN}, 403, PRIVATE)
        if route and _is_foreign(request):  # another site may only link to the page
            return JSONResponse({"error": "Only the review's own page may ask this."}, 403, PRIVATE)
        request.scope["root_path"] = f"/{token}"
        response = await answer(request)
        response.headers.update(PRIVATE)
        return response


def _is_foreign(request: Request) -> bool:
    own = f"http://{request.headers.get('host')}"
    site = request.headers.get("sec-fetch-site", "none")
    return request.headers.get("origin", own) != own or site not in ("same-origin", "none")
