"""Getting in and out."""

from typing import Annotated

from fastapi import Form, Request, Response

from earlyvote.pages import session
from earlyvote.pages.responses import redirect, sign_in_form, url
from earlyvote.pages.routing import TheBackend, router

routes = router()


@routes.get("/sign-in")
def follow_link(request: Request, backend: TheBackend, code: str = "") -> Response:
    if request.state.token:
        return redirect(request, url())
    if code and (secret := session.redeem(backend.database, code)):
        return _enter(request, secret, url())
    return sign_in_form(request, "", code and "That link has been used, or has expired.")


@routes.post("/sign-in")
def sign_in(
    request: Request,
    backend: TheBackend,
    token: Annotated[str, Form()] = "",
    target: Annotated[str, Form()] = "",
) -> Response:
    if not session.operator(backend.database, token.strip()):
        return sign_in_form(request, target, "That is not an ops token in use. A producer's cannot sign in.")
    return _enter(request, token.strip(), target)


@routes.post("/sign-out")
def sign_out(request: Request, backend: TheBackend) -> Response:
    response = redirect(request, url())
    session.end(backend.database, request, response)
    return response


def _enter(request: Request, secret: str, target: str) -> Response:
    response = redirect(request, target)
    session.begin(request, response, secret)
    return response
