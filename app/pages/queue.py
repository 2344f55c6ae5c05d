"""The review queue, and the way through it."""

from typing import Annotated

from fastapi import Depends, Request, Response

from earlyvote.pages.responses import Format, download, redirect, render, url
from earlyvote.pages.routing import TheBackend, find_job, router
from earlyvote.review import queue
from earlyvote.review.sheet import COLUMNS, sheet_rows
from earlyvote.voting.suspicion import REASONS

routes = router()


class Place:
    """The queue's filters, and a place in it. A question's page carries them, to know what comes next."""

    def __init__(
        self, backend: TheBackend, job: str = "", reason: str = "", reviewed: bool = False, after: str = ""
    ) -> None:
        self.wanted = queue.Filter(find_job(job, backend) if job else None, reason or None, reviewed)
        self.filters = {"job": job, "reason": reason, "reviewed": reviewed and "true"}
        self.after = after or None

    def url(self, *parts: object) -> str:
        return url(*parts, **self.filters, after=self.after)

    def of(self, item: queue.Item) -> str:
        return url("jobs", item.job, "questions", item.position, **self.filters, after=item.cursor)


ThePlace = Annotated[Place, Depends()]


@routes.get("/review")
def show_queue(
    request: Request, backend: TheBackend, place: ThePlace, format: Format | None = None
) -> Response:
    with backend.database.read() as connection:
        page = queue.page(connection, place.wanted, place.after)
        count = queue.count(connection, place.wanted)
    if format:
        return download("review", COLUMNS, sheet_rows(backend.database, place.wanted), format)
    reasons = [(code, words) for code, (_, words) in REASONS.items()]
    return render(request, "queue", page=page, count=count, place=place, reasons=reasons)


@routes.get("/review/next")
def next_item(request: Request, backend: TheBackend, place: ThePlace) -> Response:
    with backend.database.read() as connection:
        items = queue.page(connection, place.wanted, place.after, 1).items
    return redirect(request, place.of(items[0]) if items else url("review", **place.filters))
