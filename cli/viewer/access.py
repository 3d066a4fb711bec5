"""Who may ask the viewer: whoever has its token.

The token travels in the query of every request, and never in a cookie: a browser would send that
to every port of the host, and so to the servers of the machine's other users.
"""

import secrets

from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src data: blob:; style-src 'self' 'unsafe-inline'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
_REFUSAL = (
    "This address lacks the viewer's token, which is new each time that `uema-agent view` starts. "
    "Open the address that it printed."
)
#: The form keeps the part of the address that names a moment.
_FORM = f"""<!doctype html><title>uema-agent</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><p>{_REFUSAL}</p>
<form><label>Or paste its token: <input name="token"></label> <button>Open</button></form>"""


class TokenRequired:
    """Middleware that answers 403 to any request without the token."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        given = HTTPConnection(scope).query_params.get("token", "").strip()
        answer: ASGIApp | Response = self._app
        if not secrets.compare_digest(given.encode(), self._token):
            form = HTMLResponse(_FORM, 403, HEADERS)
            answer = (
                form if scope["path"] == "/" else JSONResponse({"error": _REFUSAL}, 403, HEADERS)
            )
        await answer(scope, receive, send)
