"""All the pages, in one application."""

from fastapi import FastAPI, Response

from earlyvote.api.errors import Refusal
from earlyvote.pages import jobs, overview, profiles, questions, queue, sign_in, tuning
from earlyvote.pages.replays import Replays
from earlyvote.pages.responses import SCRIPT, STYLE
from earlyvote.pages.routing import router

routes = router()
_KEEP = {"Cache-Control": "private, max-age=31536000, immutable"}
"""Their addresses change with their contents."""


def mount(app: FastAPI) -> None:
    app.state.replays = Replays(app.state.service.backend)
    for module in (sign_in, overview, jobs, questions, queue, tuning, profiles):
        app.include_router(module.routes)
    app.include_router(routes)


@routes.get("/pages.css")
async def style() -> Response:
    return Response(STYLE, media_type="text/css", headers=_KEEP)


@routes.get("/pages.js")
async def script() -> Response:
    return Response(SCRIPT, media_type="text/javascript", headers=_KEEP)


@routes.api_route("/{rest:path}", methods=["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"])
async def nowhere() -> Response:
    raise Refusal(404, "There is no such page.")
