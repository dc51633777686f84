"""JSON in which no number is rounded."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID


def loads(text: str | bytes) -> Any:
    """Like json.loads, except that a number which a float would round becomes a Decimal."""
    return json.loads(text, parse_float=_parse_exactly)


def _parse_exactly(literal: str) -> float | Decimal:
    exact, rounded = Decimal(literal), float(literal)
    return rounded if Decimal(repr(rounded)) == exact else exact


def dumps(value: object, *, sort_keys: bool = False) -> str:
    """Encode a value whole, or raise TypeError or ValueError. The json module cannot write a Decimal as a number."""

    def encode(value: object) -> str:
        match value:
            case Enum():
                return encode(value.value)
            case None | str() | int() | float():
                return json.dumps(value, allow_nan=False, ensure_ascii=False)
            case Decimal() if value.is_finite():
                return str(value)
            case Mapping() if all(isinstance(key, str) for key in value):
                keys = sorted(value) if sort_keys else value
                return "{" + ", ".join(f"{encode(key)}: {encode(value[key])}" for key in keys) + "}"
            case list() | tuple():
                return "[" + ", ".join(map(encode, value)) + "]"
            case date() | time():
                return encode(value.isoformat())
            case UUID() | PurePath():
                return encode(str(value))
        if dataclasses.is_dataclass(value):
            return encode({field.name: getattr(value, field.name) for field in dataclasses.fields(value)})
        if hasattr(value, "model_dump"):  # Pydantic
            return encode(value.model_dump())
        raise TypeError(f"this {type(value).__name__} is not JSON, so a card cannot show it")

    return encode(value)


def to_bytes(text: str) -> bytes:
    """Encode as UTF-8. A lone surrogate, which UTF-8 lacks, becomes its JSON escape."""
    return text.encode(errors="backslashreplace")


def digest(text: str) -> str:
    return hashlib.sha256(to_bytes(text)).hexdigest()[:20]
