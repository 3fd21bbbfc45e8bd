"""The web server: `POST /caption`, with the page mounted beside it."""

import ipaddress
import os
import re
import shutil
import socket
import sys
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import BinaryIO

import uvicorn
from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse
from PIL import Image

from ..captioning.captioner import Caption, Captioner, Unreadable
from ..errors import UserError
from ..reading.ids import MEDIA_SUFFIX
from .page import mount_page

FORM_BYTES = 4096  # that a request may have beside its file


def serve(captioner: Captioner, host: str, port: int, megabytes: int) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise UserError(f"Cannot listen on {host}:{port}: {error}. Try another --port.") from error
    with listener, TemporaryDirectory(prefix="multicap-") as uploads:
        os.environ["GRADIO_TEMP_DIR"] = uploads  # so that none outlasts the server
        captioner.caption(Image.new("RGB", (32, 32)))  # so that no visitor waits for the weights
        app = make_app(captioner, megabytes)
        address, port = listener.getsockname()[:2]
        name = f"[{host}]" if ":" in host else host
        if ipaddress.ip_address(address).is_loopback:
            # Otherwise a web site could point its own name here, and read the training text.
            names = ["localhost", "127.0.0.1", "[::1]", name]
            app.add_middleware(TrustedHostMiddleware, allowed_hosts=names)
        print(f"Serving at http://{name}:{port}", file=sys.stderr, flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


def make_app(captioner: Captioner, megabytes: int) -> FastAPI:
    app, turn, limit = FastAPI(openapi_url=None), Lock(), megabytes * 1024**2

    def caption(path: Path, lang: str | None) -> Caption | Unreadable:
        with turn:  # one picture already takes every core
            return captioner.caption(path, lang)[0]

    def caption_upload(file: BinaryIO, name: str, lang: str | None) -> JSONResponse:
        with TemporaryDirectory() as folder:
            suffix = re.search(MEDIA_SUFFIX + r"\Z", name)  # it words the error for a bad file
            path = Path(folder, "upload" + (suffix[0] if suffix else ""))
            with path.open("wb") as copy:
                shutil.copyfileobj(file, copy)
            try:
                result = caption(path, lang)
            except UserError as error:
                return _refusal(400, str(error))
        status = 200 if isinstance(result, Caption) else 422
        return JSONResponse(asdict(result) | {"path": name}, status)

    @app.post("/caption")
    async def post_caption(request: Request) -> JSONResponse:
        # The length is checked before the body is read, and the server holds a client to it.
        if "transfer-encoding" in request.headers:
            return _refusal(411, "Send the request with a Content-Length.")
        if int(request.headers.get("content-length", 0)) > limit + FORM_BYTES:
            return _refusal(413, f"The file is past the limit of {megabytes} MB.")
        async with request.form(max_files=1) as form:
            file, lang = form.get("file"), form.get("lang") or request.query_params.get("lang")
            if file is None or isinstance(file, str):
                return _refusal(400, "Send a picture or a video as the form's field `file`.")
            name, chosen = file.filename or "", str(lang) if lang else None
            return await run_in_threadpool(caption_upload, file.file, name, chosen)

    mount_page(app, caption, captioner.languages, megabytes)
    return app


def _refusal(status: int, message: str) -> JSONResponse:
    return JSONResponse({"error": message}, status)
