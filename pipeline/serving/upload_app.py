"""The routes of `multicap serve`. An upload lasts only as long as its request."""

import re
import shutil
from collections.abc import AsyncIterator
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Json
from starlette.datastructures import UploadFile

from ..captioning.captioner import Caption, Captioner, Embedded, Unreadable
from ..captioning.corrections import Correction, Corrections
from ..errors import UserError
from ..reading.ids import MEDIA_SUFFIX
from .server import page_app, preview

FORM_BYTES = 4096  # that a request may have beside its file
PREVIEW_SIDE = 720
SINGLE = ("lang", "min_chars", "max_chars", "alternatives", "min_certainty")
REPEATED = ("must", "never")


class GivenCorrection(BaseModel, extra="forbid"):
    caption: str
    image: str = ""  # an upload's name or id. No file is ever opened by it
    hash: str = ""
    lang: str | None = None
    status: str = "edited"
    values: dict[str, str] = {}


class JsonFields(BaseModel):
    facts: Json[Any] = None
    corrections: Json[list[GivenCorrection]] = []


Upload = tuple[Path, str, dict[str, Any]]  # the file's copy, the name that it came with, options


def upload_app(captioner: Captioner, megabytes: int, quotes: bool = True) -> FastAPI:
    """Without `quotes`, an answer lists none of the sentences that the model holds."""
    app, turn = page_app("serve.html"), Lock()
    app.state.megabytes = megabytes

    @app.post("/caption")
    def caption(upload: Annotated[Upload, Depends(_received)]) -> Response:
        path, name, options = upload
        result: Embedded | Caption | Unreadable
        with turn:  # one picture already takes every core
            captioner.caption([], **options)  # refuses a bad option before any work
            (result,) = captioner.embed(path)
            if isinstance(result, Embedded):  # under its own name, which a correction may have
                (result,) = captioner.caption(replace(result, path=name), **options)
        if isinstance(result, Caption) and result.nearest and not quotes:
            result = replace(result, nearest=[], alternatives=[], new=[])  # often copies too
        status = 200 if isinstance(result, Caption) else 422
        return JSONResponse(asdict(result) | {"path": name}, status)

    @app.post("/preview")
    def post_preview(upload: Annotated[Upload, Depends(_received)]) -> Response:
        return preview(upload[0], PREVIEW_SIDE)

    @app.get("/model")
    def model() -> dict[str, Any]:
        return {"languages": captioner.languages, "facts": captioner.facts, "megabytes": megabytes}

    return app


async def _received(request: Request) -> AsyncIterator[Upload]:
    # The length is checked before the body is read, and the server holds a client to it.
    if "transfer-encoding" in request.headers:
        raise HTTPException(411, "Send the request with a Content-Length.")
    megabytes = request.app.state.megabytes
    if int(request.headers.get("content-length", 0)) > megabytes * 1024**2 + FORM_BYTES:
        raise HTTPException(413, f"The file is past the limit of {megabytes} MB.")
    async with request.form() as form:
        file = form.get("file")
        if not isinstance(file, UploadFile):
            raise UserError("Send a picture or a video as the form's field `file`.")
        if sum(isinstance(value, UploadFile) for _, value in form.multi_items()) > 1:
            raise UserError("Send one file in each request, and all other fields as text.")
        options = _options([*request.query_params.multi_items(), *form.multi_items()])
        name = file.filename or ""
        suffix = re.search(MEDIA_SUFFIX + r"\Z", name)  # it words the error for a bad file
        with TemporaryDirectory(prefix="multicap-") as folder:
            path = Path(folder, "upload" + (suffix[0] if suffix else ""))
            with path.open("wb") as copy:
                await run_in_threadpool(shutil.copyfileobj, file.file, copy)
            yield path, name, options


def _options(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A blank field counts as absent. `max-chars` is `max_chars`, as on the command line."""
    given = [(key.replace("-", "_"), value) for key, value in pairs if value != ""]
    fields = JsonFields.model_validate(dict(given))
    corrections = Corrections(Correction(**row.model_dump()) for row in fields.corrections)
    options = {name: [value for key, value in given if key == name] for name in REPEATED}
    options |= {key: value for key, value in given if key in SINGLE}
    return options | {"facts": fields.facts, "corrections": corrections}
