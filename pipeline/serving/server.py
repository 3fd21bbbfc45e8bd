"""What `serve` and `review` share: the server, the pages' files, previews, and errors as JSON."""

import io
import ipaddress
import mimetypes
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import FileResponse, JSONResponse
from PIL import Image
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ..errors import UserError, printable
from ..reading.media import read_frames

STATIC = Path(__file__).with_name("static")
POLICY = "default-src 'self'; img-src 'self' blob:; media-src 'self' blob:; base-uri 'none'"
HEADERS = {"Content-Security-Policy": POLICY, "Cache-Control": "no-cache"}  # no old scripts
BLANK = Image.new("RGB", (32, 32))  # no cache has it, so captioning it loads all weights
GRACE_SECONDS = 3  # for the requests that are under way when the server is stopped


def page_app(page: str) -> FastAPI:
    """An app that shows `page`, and answers each failed request with a JSON `error`."""
    app = FastAPI(openapi_url=None)
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise

    @app.get("/")
    @app.get("/static/{name}")
    def file(name: str = page) -> Response:
        if name not in os.listdir(STATIC):
            raise HTTPException(404)
        return FileResponse(STATIC / name, headers=HEADERS)

    invalid = RequestValidationError, ValidationError
    for kind in (HTTPException, *invalid, ClientDisconnect, UserError, OSError):
        app.add_exception_handler(kind, _refusal)
    return app


def _refusal(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, RequestValidationError | ValidationError):
        first = error.errors()[0]
        return JSONResponse({"error": f"{'.'.join(map(str, first['loc']))}: {first['msg']}."}, 400)
    status = 500 if isinstance(error, OSError) else 400
    return JSONResponse({"error": printable(str(error))}, status)


def preview(path: Path, side: int) -> Response:
    """The picture as the model is given it, or a video's middle frame. Any browser shows it."""
    (picture,) = read_frames(path, 1)
    picture.thumbnail((side, side))
    picture.save(buffer := io.BytesIO(), "JPEG", quality=88)
    return Response(buffer.getvalue(), media_type="image/jpeg")


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise UserError(f"Cannot listen on {host}:{port}: {error}. Try another --port.") from error


def is_local(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


@contextmanager
def running(app: FastAPI, listener: socket.socket, host: str, page: str = "") -> Iterator[str]:
    """Answer requests from another thread while the block runs. Yields the page's address."""
    name = f"[{host}]" if ":" in host else host
    address = f"http://{name}:{listener.getsockname()[1]}{page}"
    if is_local(listener):
        # Otherwise a web site could point its own name here, and read the answers.
        names = ["localhost", "127.0.0.1", "[::1]", name]
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=names)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="off"))
    thread = Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        print(f"Serving at {address}", file=sys.stderr, flush=True)
        yield address
    finally:
        server.should_exit = True
        thread.join(GRACE_SECONDS)
        # A stalled upload or a paused video would hold it for good. uvicorn's own time limit
        # cancels their tasks, with a traceback for each.
        for connection in list(server.server_state.connections):
            with suppress(RuntimeError):  # the server has just ended
                connection.loop.call_soon_threadsafe(connection.transport.abort)
        thread.join()
