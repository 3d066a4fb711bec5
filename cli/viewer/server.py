"""Answers the page. It only reads, only listens on loopback, and takes no path from a request."""

import importlib
import socket
import threading
from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import quote

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from uema.cli.viewer import documents
from uema.cli.viewer.assets import asset
from uema.lifecycle import glimpse, queries
from uema.lifecycle.errors import InputError, LifeError
from uema.lifecycle.names import life_named, living
from uema.lifecycle.pictures.album import Album
from uema.storage.errors import StorageError
from uema.storage.home import Home
from uema.storage.lineage import Lineage
from uema.storage.records import Json

Answer = TypeVar("Answer")

_FILES = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
    "/plotly.js": ("plotly.js", "text/javascript"),
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src data: blob:; style-src 'self' 'unsafe-inline'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class _Answers:
    def __init__(self, home: Home) -> None:
        self.home = home
        #: One album for each kind of question, so that a slow one never holds the scrubber up.
        self._albums: dict[str, Album] = {}
        self._locks = {kind: threading.Lock() for kind in ("moment", "other")}

    def family(self) -> list[Json]:
        return [documents.outline(Lineage.of(self.home, life)) for life in living(self.home)]

    def learning(self, name: str) -> Json:
        return documents.learning(Lineage.of(self.home, life_named(self.home, name)))

    def life(self, name: str) -> Json:
        return self._with_album("moment", name, documents.life)

    def skin(self, name: str) -> Json | None:
        return self._with_album("moment", name, documents.skin)

    def moment(self, name: str, number: int, size: tuple[int, int] = documents.QUICK) -> Json:
        """A tick past the last commit gives the newest that a running daemon has shown."""

        def draw(album: Album) -> Json:
            life = album.lineage.life
            if number < life.tick:
                return documents.moment(album, number, size)
            daemon = queries.live_daemon(self.home, life)
            if daemon and daemon.report.get("glimpse"):
                row = glimpse.unpacked(daemon.report["glimpse"], life.layout)
                return documents.moment(album, int(row["tick"]), size, row)
            if not life.tick:
                return {"tick": 0, "missing": "it has not lived a tick yet"}
            return documents.moment(album, life.tick - 1, size)

        return self._with_album("moment", name, draw)

    def sharp(self, name: str, number: int) -> Json:
        def draw(album: Album) -> Json:
            return documents.moment(album, min(number, album.lineage.tick - 1), documents.SHARP)

        return self._with_album("other", name, draw)

    def imagery(self, name: str, number: int) -> Json | None:
        return self._with_album("other", name, lambda album: documents.imagery(album, number))

    def dream(self, name: str, number: int) -> Json:
        return self._with_album("other", name, lambda album: documents.dream(album, number))

    def _with_album(self, kind: str, name: str, answer: Callable[[Album], Answer]) -> Answer:
        life = life_named(self.home, name)
        with self._locks[kind]:
            album = self._albums.get(kind)
            if not album or (album.lineage.life.id, album.lineage.life.serial) != (
                life.id,
                life.serial,
            ):
                album = self._albums[kind] = Album(Lineage.of(self.home, life))
            return answer(album)


def application(home: Home) -> Starlette:
    answers = _Answers(home)

    def file(request: Request) -> Response:
        name, kind = _FILES[request.scope["path"]]
        return Response(asset(name), media_type=kind, headers=_HEADERS)

    def route(path: str, answer: Callable[..., Any]) -> Route:
        def endpoint(request: Request) -> Response:
            try:
                return JSONResponse(answer(**request.path_params), headers=_HEADERS)
            except (InputError, LifeError, StorageError) as error:
                status = 404 if isinstance(error, InputError) else 500
                return JSONResponse({"error": str(error)}, status, _HEADERS)

        return Route(f"/api/{answer.__name__}{path}", endpoint)

    by_name = (answers.life, answers.learning, answers.skin)
    by_number = (answers.moment, answers.sharp, answers.imagery, answers.dream)
    routes = [
        *(Route(path, file) for path in _FILES),
        route("", answers.family),
        *(route("/{name}", answer) for answer in by_name),
        *(route("/{name}/{number:int}", answer) for answer in by_number),
    ]
    # A page elsewhere could otherwise point its own name at loopback, and read every life.
    hosts = Middleware(TrustedHostMiddleware, ["localhost", "127.0.0.1"], www_redirect=False)
    return Starlette(routes=routes, middleware=[hosts])


def serve(home: Home, port: int, first: str | None, on_ready: Callable[[str], None]) -> None:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise LifeError(f"port {port} cannot be used ({error.strerror}); try --port 0") from error
    # torch takes seconds to load, and the first imagery should not have to wait for it.
    imagery = ("uema.lifecycle.pictures.imagery",)
    threading.Thread(target=importlib.import_module, args=imagery, daemon=True).start()
    with listener:
        place = f"#{quote(first, safe='')}" if first else ""
        on_ready(f"http://127.0.0.1:{listener.getsockname()[1]}/{place}")
        config = uvicorn.Config(application(home), log_level="warning", server_header=False)
        uvicorn.Server(config).run([listener])
