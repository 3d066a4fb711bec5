"""Serves the page. It only reads, only listens on loopback, and takes no path from a request."""

import importlib
import secrets
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import quote

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from uema.cli.viewer.access import HEADERS, TokenRequired
from uema.cli.viewer.answers import Answers
from uema.cli.viewer.assets import asset, page_linking
from uema.lifecycle.errors import InputError, LifeError
from uema.storage.errors import StorageError
from uema.storage.home import Home

_FILES = {"page.css": "text/css", "page.js": "text/javascript", "plotly.js": "text/javascript"}


def application(home: Home, token: str) -> Starlette:
    answers = Answers(home)

    def file(path: str, content: Callable[[], str], kind: str) -> Route:
        return Route(path, lambda _: Response(content(), media_type=kind, headers=HEADERS))

    def route(path: str, answer: Callable[..., Any]) -> Route:
        def endpoint(request: Request) -> Response:
            try:
                return JSONResponse(answer(**request.path_params), headers=HEADERS)
            except (InputError, LifeError, StorageError, OSError) as error:
                status = 404 if isinstance(error, InputError) else 500
                return JSONResponse({"error": str(error)}, status, HEADERS)
            # The page asks again every second, and each traceback would go to the terminal.
            except Exception as error:
                return JSONResponse({"error": f"{type(error).__name__}: {error}"}, 500, HEADERS)

        return Route(f"/api/{answer.__name__}{path}", endpoint)

    by_life = (answers.life, answers.events, answers.skin, answers.newest)
    by_number = (answers.moment, answers.sharp, answers.imagery, answers.dream)
    routes = [
        file("/", partial(page_linking, f"?token={token}"), "text/html"),
        *(file(f"/{name}", partial(asset, name), kind) for name, kind in _FILES.items()),
        route("", answers.family),
        route("/{lives}/{since:int}/{until:int}", answers.learning),
        *(route("/{life}", answer) for answer in by_life),
        *(route("/{life}/{number:int}", answer) for answer in by_number),
    ]
    # A page elsewhere could otherwise point its own name at loopback.
    hosts = Middleware(TrustedHostMiddleware, ["localhost", "127.0.0.1"], www_redirect=False)
    return Starlette(routes=routes, middleware=[hosts, Middleware(TokenRequired, token)])


def serve(home: Home, port: int, moment: str, on_ready: Callable[[str], None]) -> None:
    """`moment` is NAME, NAME@TICK or empty. `on_ready` is told the address that opens it."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise LifeError(f"port {port} cannot be used ({error.strerror}); try --port 0") from error
    # torch takes seconds to load, and the first imagery should not have to wait for it.
    imagery = ("uema.lifecycle.pictures.imagery",)
    threading.Thread(target=importlib.import_module, args=imagery, daemon=True).start()
    # Ctrl-C is how a viewer ends, and no failure.
    with listener, suppress(KeyboardInterrupt):
        token, place = secrets.token_hex(24), f"#{quote(moment, safe='@')}" if moment else ""
        on_ready(f"http://127.0.0.1:{listener.getsockname()[1]}/?token={token}{place}")
        config = uvicorn.Config(
            application(home, token), lifespan="off", log_level="warning", server_header=False
        )
        uvicorn.Server(config).run([listener])
