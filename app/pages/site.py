"""All the pages, in one application."""

import gc
import threading

from fastapi import FastAPI, Request, Response

from earlyvote.api.errors import Refusal
from earlyvote.pages import jobs, overview, profiles, questions, queue, sign_in, tuning
from earlyvote.pages.drift_watch import DriftWatch
from earlyvote.pages.replays import Replays
from earlyvote.pages.responses import SCRIPT, STYLE, compile_templates, redirect, url
from earlyvote.pages.routing import router

routes, front_door = router(), router(prefix="")
_METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]
_KEEP = {"Cache-Control": "private, max-age=31536000, immutable"}
"""Their addresses change with their contents."""


def mount(app: FastAPI) -> None:
    app.state.replays = Replays(app.state.service.backend)
    app.state.drift = DriftWatch(app.state.service.backend.database)
    threading.Thread(target=_warm_up, daemon=True).start()
    for module in (sign_in, overview, jobs, questions, queue, tuning, profiles):
        app.include_router(module.routes)
    app.include_router(routes)
    app.include_router(front_door)


def _warm_up() -> None:
    compile_templates()
    # A page that reads thousands of rows sets off a full collection, which would walk every loaded library.
    gc.collect()
    gc.freeze()


@front_door.get("/")
async def root(request: Request) -> Response:
    return redirect(request, url())


@routes.get("/pages.css")
async def style() -> Response:
    return Response(STYLE, media_type="text/css", headers=_KEEP)


@routes.get("/pages.js")
async def script() -> Response:
    return Response(SCRIPT, media_type="text/javascript", headers=_KEEP)


@routes.api_route("", methods=_METHODS)
@routes.api_route("/{rest:path}", methods=_METHODS)
async def nowhere() -> Response:
    raise Refusal(404, "There is no such page.")
