"""The review queue as a table, for people to fill in and `earlyvote feedback` to read."""

from collections.abc import Iterator
from typing import Any

from earlyvote.models.database import Database
from earlyvote.review import queue

_TO_FILL_IN = ("verdict", "correction", "comment")
COLUMNS = ("id", "question", "answer", *_TO_FILL_IN, "reasons", "votes", "samples", "job", "row")


def sheet_rows(database: Database, wanted: queue.Filter) -> Iterator[dict[str, Any]]:
    for item in queue.every_item(database, wanted):
        reasons = "; ".join(reason.words for reason in item.reasons)
        yield item.model_dump() | {"reasons": reasons, "row": item.position}
