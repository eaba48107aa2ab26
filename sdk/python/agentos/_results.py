"""Converts what a tool returns to the content that the host carries."""

import dataclasses
import json
from datetime import date, time
from enum import Enum
from pathlib import PurePath
from typing import Generic, TypeVar

T_co = TypeVar("T_co", covariant=True)


@dataclasses.dataclass(frozen=True)
class Media:
    """A result that is an image, a sound or other bytes."""

    mime_type: str
    data: bytes

    def __post_init__(self) -> None:
        if not isinstance(self.mime_type, str) or not isinstance(self.data, bytes):
            raise TypeError('Media takes a type and bytes, as in Media("image/png", b"...")')


@dataclasses.dataclass(frozen=True)
class Output(Generic[T_co]):
    """A result with text for the model and data for code. Annotate the tool `-> Output[T]`."""

    text: str
    data: T_co

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise TypeError('Output takes text and then data, as in Output("2 words", 2)')


@dataclasses.dataclass(frozen=True)
class Data:
    json: str


Content = str | Data | Media


def to_content(result: object) -> list[Content]:
    if result is None:
        return []
    if isinstance(result, str):
        return [to_text(result)]
    if isinstance(result, Output):
        return [to_text(result.text), Data(to_json(result.data))]
    if isinstance(result, Media):
        return [result]
    if isinstance(result, list) and result and all(isinstance(item, Media) for item in result):
        return result
    return [Data(to_json(result))]


def to_text(text: str) -> str:
    """Replaces lone surrogates, which would crash the instance on their way to the host."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def to_json(value: object) -> str:
    return to_text(_ENCODER.encode(value))


def _to_serializable(value: object) -> object:
    if isinstance(value, bytes | Media):
        raise TypeError("bytes cannot be JSON. Decode them, or return a Media or a list of Media.")
    if isinstance(value, Output):
        raise TypeError("Output cannot be inside JSON. Return it as the tool's whole result.")
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, PurePath):
        return str(value)
    if isinstance(value, date | time):
        return value.isoformat()
    raise TypeError(f"{type(value).__name__} cannot be JSON. Use a dict, a list or a dataclass.")


_ENCODER = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_to_serializable
)
