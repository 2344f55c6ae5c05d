"""The shape of an extracted object, and which of its fields are voted on."""

from collections.abc import Mapping, Sequence
from typing import Any

from earlyvote.voting.errors import InputError
from earlyvote.voting.reading import Reader


def as_json_schema(schema: Any) -> dict[str, Any] | None:
    """A JSON Schema as it is, or that of a pydantic model class."""
    if schema is None:
        return None
    if isinstance(schema, Mapping):
        return dict(schema)
    if hasattr(schema, "model_json_schema"):
        return dict(schema.model_json_schema())
    raise InputError("schema must be a JSON Schema object or a pydantic model class.")


def voted_fields(schema: Mapping[str, Any] | None, chosen: Sequence[str] | None) -> tuple[str, ...]:
    if schema is None:
        if chosen:
            raise InputError("vote_fields needs a schema.")
        return ()
    known = Reader(schema=schema).fields
    if unknown := [field for field in chosen or () if field not in known]:
        raise InputError(f"The schema has no field {unknown[0]!r}. Its fields are {', '.join(known)}.")
    return tuple(field for field in known if not chosen or field in chosen)
