"""Derives a tool's `output` schema from its return annotation.

A schema describes values as `_results.to_json` writes them. The host fails a call whose data does
not match, so whatever cannot be described is left unconstrained, and is never an error.
"""

import dataclasses
import json
import types
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date, time
from enum import Enum, Flag
from pathlib import PurePath
from typing import Annotated, Any, Final, Literal, NotRequired, Required

from agentos._results import Media, Output, to_json

Schema = dict[str, Any]

# Schemas are inlined, so types that refer to each other could make one of any size.
_MAX_NAMED_TYPES = 100
_UNIONS = (typing.Union, types.UnionType)
# `ReadOnly` is new in Python 3.13.
_QUALIFIERS = (Annotated, Final, NotRequired, Required, getattr(typing, "ReadOnly", Final))
# In order, since a bool is an int. A date has no `format`, since a naive datetime fits none.
_JSON_TYPES = (
    (types.NoneType, "null"),
    (bool, "boolean"),
    (int, "integer"),
    (float, "number"),
    ((str, PurePath, date, time), "string"),
)


def output_schema(function: Callable[..., Any]) -> Schema | None:
    """Returns the schema of a tool's data, or None unless every call is sure to return data."""
    hint = _type_hints(function).get("return", Any)
    alternatives = list(_alternatives(hint))
    has_output = any(_origin(it) is Output for it in alternatives)
    is_data = all(map(_is_always_data, alternatives))
    if has_output and not is_data:
        raise TypeError(
            f"{function.__name__} returns Output, so each of its results needs data. "
            "Return only Output, as in `-> Output[int | None]`."
        )
    # A decorator copies the annotation of the function that it wraps, but may return anything.
    if not is_data or (hasattr(function, "__wrapped__") and not has_output):
        return None
    return _SchemaBuilder().describe(hint) or {}


def _is_always_data(hint: Any) -> bool:
    """Returns False if `to_content` may turn a value of this type into text, media or nothing."""
    origin = _origin(hint)
    arguments = typing.get_args(hint)
    if origin is Output:
        return True
    if origin is Literal:
        return not any(isinstance(value, str | None) for value in arguments)
    if not isinstance(origin, type) or issubclass(origin, str | None):
        return False
    if issubclass(origin, list):
        # Items of an unknown type may be Media.
        return origin is list and bool(arguments) and _is_described(arguments[0])
    return _is_described(hint)


def _is_described(hint: Any) -> bool:
    return _SchemaBuilder().describe(hint) is not None


class _SchemaBuilder:
    def __init__(self) -> None:
        self._ancestors: list[Any] = []
        self._named_types = 0

    def describe(self, hint: Any) -> Schema | None:
        """Returns None for a type that may be any JSON."""
        origin = _origin(hint)
        arguments = typing.get_args(hint)
        if origin is Annotated:
            schema = self.describe(arguments[0])
            description = " ".join(it for it in arguments[1:] if isinstance(it, str))
            return schema | {"description": description} if schema and description else schema
        if origin in _QUALIFIERS or origin is Output:
            return self.describe(arguments[0]) if arguments else None
        if origin in _UNIONS:
            return _any_of(map(self.describe, arguments))
        if origin is Literal:
            return _enum(arguments)
        if _is_alias(origin) or _is_typed_dict(origin) or dataclasses.is_dataclass(origin):
            return self._named_type(origin)
        return self._class(origin, arguments) if isinstance(origin, type) else None

    def _class(self, kind: type, arguments: tuple[Any, ...]) -> Schema | None:
        if issubclass(kind, Enum):
            # Flags combine into values that no member has.
            return {"type": "integer"} if issubclass(kind, Flag) else _enum(kind)
        if kind is tuple and arguments and arguments[-1] is not ...:
            return {"type": "array", "prefixItems": [self.describe(it) or {} for it in arguments]}
        if issubclass(kind, list | tuple):
            items = self.describe(arguments[0]) if kind in (list, tuple) and arguments else None
            return {"type": "array"} | ({"items": items} if items else {})
        if issubclass(kind, dict) or kind is Mapping:
            values = self.describe(arguments[-1]) if kind in (dict, Mapping) and arguments else None
            return {"type": "object"} | ({"additionalProperties": values} if values else {})
        return next(({"type": name} for base, name in _JSON_TYPES if issubclass(kind, base)), None)

    def _named_type(self, kind: Any) -> Schema | None:
        self._named_types += 1
        if kind is Media or kind in self._ancestors or self._named_types > _MAX_NAMED_TYPES:
            return None
        self._ancestors.append(kind)
        if _is_alias(kind):
            schema = self.describe(_alias_target(kind))
        elif _is_typed_dict(kind):
            schema = self._typed_dict(kind)
        elif issubclass(kind, Enum | str | int | float | list | tuple | dict):
            # A dataclass with such a base is written as that base is.
            schema = self._class(kind, ())
        else:
            schema = self._dataclass(kind)
        self._ancestors.pop()
        return schema

    def _dataclass(self, kind: type) -> Schema:
        hints = _type_hints(kind)
        properties = {}
        for field in dataclasses.fields(kind):
            schema = self.describe(hints.get(field.name, Any))
            if field.default is None and types.NoneType not in _alternatives(hints.get(field.name)):
                schema = _any_of([schema, {"type": "null"}])
            properties[field.name] = schema or {}
        return _object(properties, required=list(properties))

    def _typed_dict(self, kind: Any) -> Schema:
        hints = _type_hints(kind)
        # `__required_keys__` misses a `NotRequired` that is written as a string.
        required = [
            name
            for name, hint in hints.items()
            if name in kind.__required_keys__ and not _is_not_required(hint)
        ]
        return _object({name: self.describe(hint) or {} for name, hint in hints.items()}, required)


def _object(properties: dict[str, Schema], required: list[str]) -> Schema:
    """Returns an object's schema. Other properties are allowed, since a subclass may add some."""
    schema: Schema = {"type": "object", "properties": properties}
    return schema | {"required": required} if required else schema


def _enum(choices: Iterable[object]) -> Schema | None:
    try:
        values = json.loads(to_json(list(choices)))
    except (TypeError, ValueError):
        return None
    if not values:
        return None
    is_text = all(isinstance(value, str) for value in values)
    return ({"type": "string"} if is_text else {}) | {"enum": values}


def _any_of(members: Iterable[Schema | None]) -> Schema | None:
    schemas: list[Schema] = []
    for member in members:
        if member is None:
            return None
        if member not in schemas:
            schemas.append(member)
    if len(schemas) == 1:
        return schemas[0]
    if all(list(it) == ["type"] and isinstance(it["type"], str) for it in schemas):
        return {"type": [it["type"] for it in schemas]}
    return {"anyOf": schemas}


def _alternatives(hint: Any, aliases: tuple[Any, ...] = ()) -> Iterator[Any]:
    """Yields the members of a union, looking through aliases and `Annotated`."""
    origin = _origin(hint)
    if origin is Annotated:
        yield from _alternatives(typing.get_args(hint)[0], aliases)
    elif origin in _UNIONS:
        for member in typing.get_args(hint):
            yield from _alternatives(member, aliases)
    elif _is_alias(origin) and origin not in aliases:
        yield from _alternatives(_alias_target(origin), (*aliases, origin))
    else:
        yield hint


def _origin(hint: Any) -> Any:
    """Returns a type without its arguments, such as `list` for `list[int]`."""
    return types.NoneType if hint is None else typing.get_origin(hint) or hint


def _type_hints(owner: Any) -> dict[str, Any]:
    try:
        return typing.get_type_hints(owner, include_extras=True)
    except Exception:
        # An annotation may be any expression, with names that only a type checker imports.
        return {}


def _is_alias(origin: Any) -> bool:
    return type(origin).__name__ in ("NewType", "TypeAliasType")


def _alias_target(alias: Any) -> Any:
    try:
        return alias.__supertype__ if isinstance(alias, typing.NewType) else alias.__value__
    except Exception:
        # A `type` statement is evaluated on first use, and can fail as an annotation can.
        return Any


def _is_typed_dict(origin: Any) -> bool:
    # `typing.is_typeddict` does not know those of `typing_extensions`.
    return isinstance(origin, type) and hasattr(origin, "__required_keys__")


def _is_not_required(hint: Any) -> bool:
    origin = typing.get_origin(hint)
    if origin is NotRequired:
        return True
    return origin in _QUALIFIERS and _is_not_required(typing.get_args(hint)[0])
