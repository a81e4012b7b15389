"""The web server, which answers only its own user's browser."""

import secrets
import socket
from collections.abc import Awaitable, Callable

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse, RedirectResponse

from pm_ingest.errors import IngestError, explain_os_error
from pm_ingest.review.desk import Desk
from pm_ingest.review.routes import routes_of

_LOOPBACK = "127.0.0.1"
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class ReviewServer:
    """Listens from the start, so that a browser may be sent to it before `run`."""

    def __init__(self, desk: Desk, port: int = 0) -> None:
        try:
            self._socket = socket.create_server((_LOOPBACK, port))
        except OSError as error:
            raise IngestError(
                f"--port {port}: {explain_os_error(error)}. Choose another, or leave it out"
            ) from None
        self._port = self._socket.getsockname()[1]
        self._secret, ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        self._tickets = [ticket]
        self.address = f"http://{_LOOPBACK}:{self._port}/{self._secret}/"
        self.first_visit = f"http://{_LOOPBACK}:{self._port}/{ticket}"
        """Leads to `address`, once: other users can read the command that starts a browser."""
        app = FastAPI(openapi_url=None)
        app.include_router(routes_of(desk), prefix=f"/{self._secret}")
        app.middleware("http")(self._guard)
        for kind in (IngestError, OSError, RequestValidationError):
            app.add_exception_handler(kind, _explain)
        settings = uvicorn.Config(
            app, log_config=None, access_log=False, lifespan="off", ws="none", proxy_headers=False
        )
        self._server = uvicorn.Server(settings)

    def run(self) -> None:
        with self._socket:
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True

    async def _guard(
        self, request: Request, answer: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        host, first_step = request.headers.get("host"), request.scope["path"].split("/")[1:2]
        # Another Host is a web site whose name has been pointed at this machine.
        is_ours = host in (f"{_LOOPBACK}:{self._port}", f"localhost:{self._port}")
        is_ours &= request.headers.get("origin", f"http://{host}") == f"http://{host}"
        given = "".join(first_step).encode(errors="replace")
        response: Response
        if is_ours and secrets.compare_digest(given, self._secret.encode()):
            response = await answer(request)
        elif is_ours and any(secrets.compare_digest(given, t.encode()) for t in self._tickets):
            self._tickets.clear()
            response = RedirectResponse(self.address)
        else:
            response = PlainTextResponse("Use the address that pm-ingest review printed.", 403)
        response.headers.update(_HEADERS)
        return response


def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        faults = (f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
        return PlainTextResponse("; ".join(faults), 422)
    text = explain_os_error(error) if isinstance(error, OSError) else str(error)
    return PlainTextResponse(text, 400)
