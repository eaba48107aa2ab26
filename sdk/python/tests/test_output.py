"""Tests the `output` schema that a return annotation gives, and the content that goes with it."""

import functools
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import InitVar, dataclass, make_dataclass
from datetime import date, datetime
from enum import Enum, Flag, StrEnum
from pathlib import Path
from typing import (
    Annotated,
    Any,
    ClassVar,
    Generic,
    Literal,
    NamedTuple,
    NewType,
    NotRequired,
    Optional,
    TypedDict,
    TypeVar,
)

import pytest

from agentos import Media, Output, Plugin, ReadPath
from agentos._dispatch import Dispatcher
from agentos._results import Data

T = TypeVar("T")
UserId = NewType("UserId", int)
UserName = NewType("UserName", str)

INTEGER = {"type": "integer"}
STRING = {"type": "string"}
NULL = {"type": "null"}


class Size(Enum):
    SMALL = "small"
    LARGE = "large"


class Colour(StrEnum):
    RED = "red"


class Holiday(Enum):
    NEW_YEAR = date(2030, 1, 1)


class Signature(Enum):
    PNG = b"\x89PNG"


class Mode(Flag):
    READ = 1
    WRITE = 2


class Point(NamedTuple):
    x: int


class Task(TypedDict):
    id: int
    due: "Annotated[NotRequired[date], 'The last day.']"


class Filter(TypedDict, total=False):
    word: str


@dataclass
class Summary:
    words: Annotated[int, "The number of words."]
    first: str | None = None


@dataclass
class Counted:
    seed: InitVar[int]
    limit: ClassVar[int] = 1
    note: str = None


@dataclass
class Tree:
    children: "list[Tree]"


@dataclass
class Page(Generic[T]):
    items: list[T]


@dataclass
class Unresolved:
    price: "Decimal"  # noqa: F821


def object_of(**properties: object) -> dict[str, object]:
    return {"type": "object", "properties": properties, "required": list(properties)}


SUMMARY = object_of(
    words=INTEGER | {"description": "The number of words."}, first={"type": ["string", "null"]}
)


def dispatcher_of(function: Any) -> Dispatcher:
    plugin = Plugin()
    plugin.tool(function)
    return Dispatcher(plugin)


def returning(hint: Any, result: object = None) -> Dispatcher:
    def tool() -> hint:
        return result

    return dispatcher_of(tool)


def tool_manifest(dispatcher: Dispatcher) -> dict[str, Any]:
    return dispatcher.manifest()["tools"][0]


@pytest.mark.parametrize(
    ("hint", "schema"),
    [
        (int, INTEGER),
        ("bool", {"type": "boolean"}),
        (UserId, INTEGER),
        (int | float, {"type": ["integer", "number"]}),
        (Annotated[int, "Age."], INTEGER | {"description": "Age."}),
        (Path, STRING),
        (ReadPath, STRING),
        (datetime, STRING),
        (Size, STRING | {"enum": ["small", "large"]}),
        (Holiday, STRING | {"enum": ["2030-01-01"]}),
        (Mode, INTEGER),
        (Literal[1, Size.SMALL], {"enum": [1, "small"]}),
        (list[str | Path], {"type": "array", "items": STRING}),
        (list[Literal["a"]], {"type": "array", "items": STRING | {"enum": ["a"]}}),
        (list[Summary | None], {"type": "array", "items": {"anyOf": [SUMMARY, NULL]}}),
        (tuple[int, ...], {"type": "array", "items": INTEGER}),
        (tuple[int, Any], {"type": "array", "prefixItems": [INTEGER, {}]}),
        (Point, {"type": "array"}),
        (dict, {"type": "object"}),
        (dict[str, Any], {"type": "object"}),
        (Counter[str], {"type": "object"}),
        (Mapping[int, date], {"type": "object", "additionalProperties": STRING}),
        (Summary, SUMMARY),
        (Counted, object_of(note={"type": ["string", "null"]})),
        (Tree, object_of(children={"type": "array"})),
        (Page[int], object_of(items={"type": "array"})),
        (Unresolved, object_of(price={})),
        (Filter, {"type": "object", "properties": {"word": STRING}}),
        (
            Task,
            object_of(id=INTEGER, due=STRING | {"description": "The last day."})
            | {"required": ["id"]},
        ),
        (Output[Summary], SUMMARY),
        (Output[str], STRING),
        (Output[Summary | None], {"anyOf": [SUMMARY, NULL]}),
        (Output[int] | bool, {"type": ["integer", "boolean"]}),
        (Output[list], {"type": "array"}),
        (Output[Any], {}),
        (Output, {}),
    ],
)
def test_annotation_describes_the_data_as_it_is_serialized(hint: Any, schema: object) -> None:
    assert tool_manifest(returning(hint))["output"] == schema


@pytest.mark.parametrize(
    "hint",
    [
        *(str, UserName, Colour, Literal["a", 1], Annotated[str, "Text."], dict | str),
        *(None, str | None, Summary | None, Optional[int], Literal[1, None]),  # noqa: UP045
        *(Media, list[Media], list, list[Any], list[Media | int], Media | Summary),
        *(Any, object, T, bytes, set[int], Sequence[str], Signature, Enum, 5),
    ],
)
def test_annotation_that_may_not_be_data_gives_no_output(hint: Any) -> None:
    assert "output" not in tool_manifest(returning(hint))


def test_decorator_may_return_what_the_annotation_does_not_say() -> None:
    def count() -> dict[str, int]:
        return {"words": 1}

    dispatcher = dispatcher_of(functools.wraps(count)(lambda: json.dumps(count())))
    assert "output" not in tool_manifest(dispatcher)
    assert dispatcher.call_tool("count", "{}") == ['{"words": 1}']


def test_types_that_all_refer_to_each_other_give_a_small_schema() -> None:
    names = [f"field{index}" for index in range(20)]
    kinds = [make_dataclass(name, names) for name in names]
    for kind in kinds:
        kind.__annotations__ = dict(zip(names, kinds, strict=True))
    assert len(json.dumps(tool_manifest(returning(kinds[0]))["output"])) < 100_000


@pytest.mark.parametrize(
    ("hint", "result", "content"),
    [
        (Summary, Summary(0), [Data('{"words":0,"first":null}')]),
        (Summary | None, None, []),
        (Output[int], Output("two\ud800", 2), ["two?", Data("2")]),
        (Output[str], Output("", "a"), ["", Data('"a"')]),
        (Output, Output("none", None), ["none", Data("null")]),
    ],
)
def test_data_is_the_last_piece(hint: Any, result: object, content: list[object]) -> None:
    assert returning(hint, result).call_tool("tool", "{}") == content


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda: returning(Output[int] | None), "each of its results needs data"),
        (lambda: returning(Output[int] | str), "each of its results needs data"),
        (lambda: returning(Any, Output("a", 1)).call_tool("tool", "{}"), "`-> Output"),
        (lambda: returning(list, [Output("a", 1)]).call_tool("tool", "{}"), "whole result"),
        (lambda: Output({"words": 1}, "a"), "takes text and then data"),
    ],
)
def test_misuse_of_output_names_the_fix(mistake: Any, advice: str) -> None:
    with pytest.raises(TypeError, match=advice):
        mistake()
