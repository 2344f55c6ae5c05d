"""The web application, and the server that runs it."""

import socket
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from earlyvote.api import chat, feedback, jobs, operations, results, uploads
from earlyvote.api.access import DOCS, OPENAPI, Gate
from earlyvote.api.errors import error_response
from earlyvote.api.routing import Service
from earlyvote.api.watch import CLOSING_SECONDS, Watch
from earlyvote.backend import Backend
from earlyvote.pages import site
from earlyvote.voting.errors import InputError


def make_app(backend: Backend, also_offered: tuple[str, ...] = ()) -> FastAPI:
    app: FastAPI = FastAPIOffline(
        title="earlyvote",
        version=version("earlyvote"),
        summary="Ask a model several times, vote, and stop buying samples once the vote is settled.",
        docs_url=DOCS,
        redoc_url=None,
        openapi_url=OPENAPI,
        static_url=f"{DOCS}/static",
        swagger_ui_parameters={"validatorUrl": None},
        exception_handlers=dict.fromkeys((HTTPException, RequestValidationError), error_response),
    )
    app.state.service = Service(backend, Watch(backend), also_offered)
    app.add_middleware(Gate, database=backend.database)
    for module in (jobs, uploads, results, feedback, chat, operations):
        app.include_router(module.routes)
    app.include_router(operations.health)
    site.mount(app)
    return app


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}:{port}: {error.strerror}. Try --host or --port.") from None
    # Accepted connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Server(uvicorn.Server):
    def __init__(self, app: FastAPI) -> None:
        self._watch: Watch = app.state.service.watch
        super().__init__(
            uvicorn.Config(
                app,
                log_config=None,
                access_log=False,
                server_header=False,
                ws="none",
                # Longer than clients and balancers keep an idle connection, so that they close it first.
                timeout_keep_alive=75,
                timeout_graceful_shutdown=CLOSING_SECONDS + 2,
            )
        )

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._watch.close()
        await super().shutdown(sockets)
