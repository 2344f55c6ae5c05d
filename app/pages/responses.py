"""Pages, redirects and downloads."""

from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote, unquote, urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse, StreamingResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from earlyvote.api.access import PAGES
from earlyvote.files import MEDIA_TYPES, stream_table
from earlyvote.pages import formats, session

Format = Literal["csv", "jsonl"]
_FOLDER = Path(__file__).parent
STYLE, SCRIPT = (
    (_FOLDER / "static" / name).read_text(encoding="utf-8") for name in ("pages.css", "pages.js")
)
_NOTICE = "earlyvote_notice"


def url(*parts: object, **query: object) -> str:
    """A page's address, without the filters that are not set."""
    given = urlencode(
        {name: value for name, value in query.items() if value not in (None, "") and value is not False}
    )
    return "/".join([PAGES, *(quote(str(part), safe="") for part in parts)]) + (given and f"?{given}")


_templates = Environment(
    loader=FileSystemLoader(_FOLDER / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= formats.FILTERS
_templates.globals |= {"url": url, "release": sha256((STYLE + SCRIPT).encode()).hexdigest()[:12]}
_templates.globals |= formats.GLOBALS


def compile_templates() -> None:
    """Ahead of the first visit, which would otherwise wait for it."""
    for name in _templates.list_templates():
        _templates.get_template(name)


def render(request: Request, template: str, status: int = 200, /, **values: Any) -> Response:
    notice = unquote(request.cookies.get(_NOTICE, ""))
    shared = {"operator": request.state.token, "form_key": session.form_key(request), "notice": notice}
    response = _html(template, status, shared | values)
    if notice:
        session.set_cookie(request, response, _NOTICE, "", 0)
    return response


def sign_in_form(request: Request, target: str, problem: str | None = None, status: int = 401) -> Response:
    response = _html("sign_in", status, {"style": STYLE, "target": target, "problem": problem})
    response.headers["WWW-Authenticate"] = "Cookie"
    return response


def redirect(request: Request, target: str, notice: str | None = None) -> Response:
    """The notice goes in a cookie, so that no link can put words on a page."""
    response = RedirectResponse(session.on_this_site(target), 303)
    if notice:
        session.set_cookie(request, response, _NOTICE, quote(notice[:300], safe="", errors="replace"), 60)
    return response


def download(
    name: str, columns: Sequence[str], rows: Iterable[Mapping[str, Any]], format: Format
) -> Response:
    return StreamingResponse(
        stream_table(columns, rows, format),
        media_type=MEDIA_TYPES[format],
        headers={"Content-Disposition": f'attachment; filename="{name}.{format}"'},
    )


def _html(template: str, status: int, values: dict[str, Any]) -> Response:
    # A row's id or column may hold a lone surrogate.
    page = _templates.get_template(f"{template}.html").render(values)
    return HTMLResponse(page.encode(errors="backslashreplace"), status)
