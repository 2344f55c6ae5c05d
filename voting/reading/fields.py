"""Objects that follow a JSON Schema, read field by field."""

import json
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, validators
from jsonschema.exceptions import UnknownType
from jsonschema.protocols import Validator
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from earlyvote.voting.errors import InputError
from earlyvote.voting.reading.json_values import canonical, decode
from earlyvote.voting.reading.number import read_quantity
from earlyvote.voting.reading.prose import plain
from earlyvote.voting.reading.text import folded
from earlyvote.voting.reading.values import Value, bounded

_DATA_KEYWORDS = ("const", "default", "enum", "examples")
_SCHEMA_MAPS = ("properties", "patternProperties", "$defs", "definitions")


class Fields:
    def __init__(self, schema: Mapping[str, Any]) -> None:
        dialect = (
            validators.validator_for(schema, Draft202012Validator)
            if isinstance(schema.get("$schema"), str)
            else Draft202012Validator
        )
        parts = _checked_parts(schema, dialect)
        root = schema if "properties" in schema else _referred(schema, schema)
        if (
            not isinstance(root, Mapping)
            or not root.get("properties")
            or "object" not in root.get("type", "object")
        ):
            raise InputError('The schema must describe an object, with its fields under "properties".')
        self._properties = {name: _referred(schema, part) for name, part in root["properties"].items()}
        self.names = tuple(self._properties)
        # With an empty registry the validator has no way to fetch a reference.
        self._validator = dialect(schema, registry=Registry())
        options = {option for part in parts for option in _listed(part, "enum") if isinstance(option, str)}
        spellings = Counter(map(folded, options))
        self._case_matters = {key for key, count in spellings.items() if count > 1}

    def accepts(self, value: object) -> bool:
        try:
            return self._validator.is_valid(value)  # type: ignore[arg-type]
        except (RecursionError, ArithmeticError, Unresolvable, UnknownType):
            return False

    def read(self, source: str, validate: bool = True) -> Value | None:
        try:
            value = decode(source)
        except ValueError:
            return None
        if not isinstance(value, dict) or (validate and not self.accepts(value)):
            return None
        if not validate:
            value = {name: self._typed(name, item) for name, item in value.items()}
        votes = {name: bounded(canonical(value[name], self._string)) for name in self.names if name in value}
        if not votes and not validate:
            return None
        return Value(
            json.dumps(votes, ensure_ascii=False, sort_keys=True), json.dumps(value, ensure_ascii=False)
        )

    def _string(self, text: str) -> str:
        key = folded(text)
        return unicodedata.normalize("NFC", text) if key in self._case_matters else plain(key)

    def _typed(self, name: str, item: Any) -> Any:
        """A sheet's cell holds `12.50` as text, whatever the field's type."""
        field = self._properties.get(name)
        options = [field, *_listed(field, "anyOf")]
        types = str([option.get("type") for option in options if isinstance(option, Mapping)])
        if not isinstance(item, str) or "string" in types:
            return item
        if "boolean" in types and item.strip().lower() in ("true", "false"):
            return item.strip().lower() == "true"
        number = read_quantity(item.strip()) if "number" in types or "integer" in types else None
        try:
            return decode(number.key) if number else item
        except ValueError:
            return item


def _checked_parts(schema: Mapping[str, Any], dialect: type[Validator]) -> list[Mapping[str, Any]]:
    """Every part. A reference may point under an unknown keyword, which checking the root passes over."""
    parts: dict[int, Mapping[str, Any]] = {}
    pending, checked = [(schema, "$")], set()
    while pending:
        target, place = pending.pop()
        if id(target) in checked:
            continue
        checked.add(id(target))
        try:
            dialect.check_schema(target)  # type: ignore[arg-type]
        except SchemaError as error:
            where = place + error.json_path[1:]
            raise InputError(f"The schema is not valid JSON Schema at {where}: {error.message}") from None
        for part in _subschemas(target):
            parts[id(part)] = part
            if (referred := _referred(schema, part)) is not part:
                pending.append((referred, part.get("$ref") or part["$dynamicRef"]))
    return list(parts.values())


def _listed(part: Any, keyword: str) -> list[Any]:
    """Under an unknown keyword, or in an older dialect, a keyword may hold anything."""
    items = part.get(keyword) if isinstance(part, Mapping) else None
    return items if isinstance(items, list) else []


def _subschemas(node: Any) -> Iterator[Mapping[str, Any]]:
    if isinstance(node, list):
        for item in node:
            yield from _subschemas(item)
    elif isinstance(node, Mapping):
        yield node
        for keyword, child in node.items():
            if keyword in _SCHEMA_MAPS and isinstance(child, Mapping):
                yield from _subschemas(list(child.values()))
            elif keyword not in _DATA_KEYWORDS:
                yield from _subschemas(child)


def _referred(schema: Mapping[str, Any], part: Any) -> Any:
    """What a part's reference points to, or the part itself when it has none."""
    if not isinstance(part, Mapping) or not part.keys() & {"$ref", "$dynamicRef"}:
        return part
    reference = part.get("$ref", part.get("$dynamicRef"))
    if not isinstance(reference, str) or not reference.startswith("#"):
        raise InputError(
            f"The schema refers to {reference!r}, outside itself. Copy that part into its $defs."
        )
    try:
        return Registry().resolver_with_root(DRAFT202012.create_resource(schema)).lookup(reference).contents
    except (Unresolvable, ValueError, TypeError, AttributeError):
        raise InputError(f"The schema refers to {reference!r}, which it does not define.") from None
