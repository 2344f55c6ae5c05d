"""Who is signed in, the link for the first visit, and the proof that a form came from these pages."""

import hmac
import secrets
import time
from urllib.parse import urlsplit

from fastapi import Request, Response
from sqlalchemy import delete, insert, select

from earlyvote.api.access import PAGES, SESSION_COOKIE, token_for
from earlyvote.models import tables as t
from earlyvote.models import tokens
from earlyvote.models.database import Database
from earlyvote.models.tokens import Token

SIGN_IN = f"{PAGES}/sign-in"
LINK_MINUTES, SESSION_DAYS = 30, 30
_FIRST_NAME = "admin"
_LINK = "link-"
"""Begins a link's row in `tokens`. No secret has such a digest, so a link is no bearer token."""
_IS_LINK = t.tokens.c.digest.startswith(_LINK)
_FROM_A_LINK = "evs_"


def first_link(database: Database, url: str) -> str | None:
    """Only while there has never been an ops token. Logs keep it, so it works once and not for long."""
    code, now = secrets.token_urlsafe(24), time.time()
    with database.write() as connection:
        connection.execute(delete(t.tokens).where(_IS_LINK, t.tokens.c.created_at < now - LINK_MINUTES * 60))
        if connection.scalar(select(t.tokens.c.name).where(t.tokens.c.role == "ops", ~_IS_LINK).limit(1)):
            return None
        row = {"digest": _LINK + tokens.digest_of(code), "name": _FIRST_NAME, "role": "ops"}
        connection.execute(insert(t.tokens).values(**row, created_at=now))
    for everywhere in ("//0.0.0.0:", "//[::]:"):
        url = url.replace(everywhere, "//localhost:")
    return f"{url}{SIGN_IN}?code={code}"


def redeem(database: Database, code: str) -> str | None:
    """Spend every link, and return the secret of a new ops token that only the browser will hold."""
    digest, secret = _LINK + tokens.digest_of(code), _FROM_A_LINK + secrets.token_urlsafe(32)
    with database.read() as connection:
        link = tokens.find(connection, digest)
    if not link or link.created_at < time.time() - LINK_MINUTES * 60:
        return None
    with database.write() as connection:
        if (
            digest
            not in connection.scalars(delete(t.tokens).where(_IS_LINK).returning(t.tokens.c.digest)).all()
        ):
            return None
        row = {"digest": tokens.digest_of(secret), "name": link.name, "role": "ops"}
        connection.execute(insert(t.tokens).values(**row, created_at=time.time()))
    return secret


def operator(database: Database, secret: str) -> Token | None:
    token = token_for(database, secret)
    return token if token and token.role == "ops" else None


def secret_of(request: Request) -> str:
    return request.cookies.get(SESSION_COOKIE, "")


def begin(request: Request, response: Response, secret: str) -> None:
    set_cookie(request, response, SESSION_COOKIE, secret, SESSION_DAYS * 86400)


def end(database: Database, request: Request, response: Response) -> None:
    if secret_of(request).startswith(_FROM_A_LINK):
        with database.write() as connection:
            tokens.revoke(connection, request.state.token.id)
    set_cookie(request, response, SESSION_COOKIE, "", 0)


def set_cookie(request: Request, response: Response, name: str, value: str, seconds: int) -> None:
    # Anyone may claim https: it only makes their own cookie stricter.
    secure = request.url.scheme == "https" or request.headers.get("x-forwarded-proto", "").startswith("https")
    response.set_cookie(name, value, seconds, secure=secure, httponly=True, samesite="lax")


def form_key(request: Request) -> str:
    return hmac.new(secret_of(request).encode(errors="replace"), b"form", "sha256").hexdigest()


def holds_form_key(request: Request, given: object) -> bool:
    return hmac.compare_digest(str(given).encode(errors="replace"), form_key(request).encode())


def comes_from_here(request: Request) -> bool:
    """What guards the sign-in form, which has no session to tie a key to."""
    if site := request.headers.get("sec-fetch-site"):
        return site in ("same-origin", "none")
    origin = request.headers.get("origin")
    hosts = (request.headers.get("host"), request.headers.get("x-forwarded-host"))
    return origin is None or origin.partition("://")[2] in hosts


def on_this_site(target: str) -> str:
    """`target` if it is one of the pages, or else the overview."""
    plain = target.startswith(f"{PAGES}/") and target.isascii() and target.isprintable()
    return target if plain and urlsplit(target).path != SIGN_IN else PAGES
