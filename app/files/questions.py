"""A file of questions."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from earlyvote.files.batch import check_same_parameters, is_batch_line, split_batch_line
from earlyvote.files.source import Source
from earlyvote.models.rows import Layout, Row, to_rows
from earlyvote.voting.errors import InputError


class QuestionFile:
    """The checked rows of a file, or of standard input for "-". It streams, and can be iterated again."""

    def __init__(
        self,
        path: Path | str,
        layout: Layout,
        *,
        encoding: str = "utf-8",
        format: str | None = None,
        sheet: str | None = None,
    ) -> None:
        self.layout = layout
        self.batch_body: dict[str, Any] = {}
        """What the requests of an OpenAI Batch file set besides messages. Known once a row has been read."""
        self._source = Source(path, layout.header_keys, encoding, format, sheet)

    def __iter__(self) -> Iterator[Row]:
        with self._source.named_errors():
            records, layout = self._source.records(), self.layout
            if (first := next(records, None)) is None:
                raise InputError(
                    "there are no questions. A table needs a header row above them; "
                    "for a question a line, use --format txt."
                )
            records = chain([first], records)
            if is_batch_line(first[1]):
                _, self.batch_body = split_batch_line(*first)
                records = self._requests(records)
                layout = replace(layout, id_column=layout.id_column or "custom_id")
            yield from to_rows(records, layout)

    def _requests(self, lines: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
        for location, line in lines:
            record, body = split_batch_line(location, line)
            check_same_parameters(location, body, self.batch_body)
            yield location, record
