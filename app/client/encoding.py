"""Python values as the JSON that the server takes."""

import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from earlyvote.client.shapes import Question
from earlyvote.models.cells import as_data
from earlyvote.voting.errors import InputError
from earlyvote.voting.schemas import as_json_schema

_CHUNK_ROWS, _CHUNK_BYTES = 2_000, 4_000_000


def settings_json(settings: Mapping[str, Any]) -> dict[str, Any]:
    values = dict(settings)
    if "schema" in values:
        values["schema"] = as_json_schema(values["schema"])
    if isinstance(deadline := values.get("deadline"), datetime):
        values["deadline"] = deadline.timestamp()
    return dict(as_data(values))


def chunks(questions: Iterable[Question]) -> Iterator[list[Any]]:
    """The same questions always fall into the same chunks, which a repeated submission relies on."""
    # Iterating over any of these gives letters or column names, and each would be paid for as a question.
    if isinstance(questions, str | bytes | Mapping) or hasattr(questions, "columns"):
        raise InputError(
            "Give an iterable of questions or rows, such as a list. For a data frame, give "
            'frame.to_dict("records"); for a file, use submit_file.'
        )
    chunk: list[Any] = []
    size = 0
    for question in map(as_data, questions):
        length = len(json.dumps(question))
        if chunk and (len(chunk) == _CHUNK_ROWS or size + length > _CHUNK_BYTES):
            yield chunk
            chunk, size = [], 0
        chunk.append(question)
        size += length
    if chunk:
        yield chunk
