"""Derives JSON Schemas from parameters' type hints, and converts JSON arguments to those types.

Schemas have no references, since small models follow them badly. The host checks arguments
against the schema, so the converters only build values.
"""

import dataclasses
import inspect
import json
import types
import typing
from collections.abc import Callable, Iterable
from enum import Enum
from pathlib import Path
from typing import Annotated, Any, Literal

from agentos._results import to_json


class Access(Enum):
    READ = "read"
    WRITE = "write"


ReadPath = Annotated[Path, Access.READ]
WritePath = Annotated[Path, Access.WRITE]

_SCALARS: dict[Any, str] = {str: "string", int: "integer", float: "number", bool: "boolean"}
_SUPPORTED_TYPES_HINT = (
    "Use str, int, float, bool, list, dict, Literal, an Enum, a dataclass, ReadPath, WritePath "
    "or Any."
)


def _identity(value: Any) -> Any:
    return value


@dataclasses.dataclass(frozen=True)
class ArgumentType:
    schema: dict[str, Any]
    convert: Callable[[Any], Any] = _identity
    # Set for a path or a list of paths.
    access: Access | None = None
    nullable: bool = False


def parameters_type(
    owner: Callable[..., Any],
    parameters: Iterable[inspect.Parameter],
    ancestors: tuple[Any, ...] = (),
) -> tuple[ArgumentType, dict[str, Access]]:
    """Returns the type of a function's or dataclass's keyword arguments, and which are paths."""
    hints = typing.get_type_hints(owner, include_extras=True)
    argument_types: dict[str, ArgumentType] = {}
    properties: dict[str, Any] = {}
    required: list[str] = []
    omitted: dict[str, None] = {}
    for parameter in parameters:
        name = parameter.name
        default = parameter.default
        try:
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError("it cannot be passed by name. Make it an ordinary argument.")
            if name not in hints:
                raise TypeError(f"it has no type hint. Add one, as in `{name}: str`.")
            argument = argument_types[name] = _argument_type(hints[name], ancestors)
        except TypeError as error:
            raise TypeError(f"`{name}` of {owner.__name__}: {error}") from None
        properties[name] = dict(argument.schema)
        if default is not parameter.empty:
            if isinstance(default, str | int | float | Enum):
                properties[name]["default"] = json.loads(to_json(default))
        elif argument.nullable:
            omitted[name] = None
        else:
            required.append(name)

    def convert(given: dict[str, Any]) -> dict[str, Any]:
        return omitted | {
            name: argument_types[name].convert(value)
            for name, value in given.items()
            if value is not None or name in required
        }

    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    if required:
        schema["required"] = required
    paths = {name: argument.access for name, argument in argument_types.items() if argument.access}
    return ArgumentType(schema, convert), paths


def _argument_type(hint: Any, ancestors: tuple[Any, ...]) -> ArgumentType:
    origin = typing.get_origin(hint)
    arguments = typing.get_args(hint)
    if hint in ancestors:
        raise TypeError(f"{hint.__name__} contains itself. Use Any for the inner one.")
    if origin is Annotated:
        return _annotated(arguments[0], arguments[1:], ancestors)
    if origin in (typing.Union, types.UnionType):
        return _union(arguments, ancestors)
    if origin is Literal:
        return _enum(arguments, _identity)
    if list in (hint, origin):
        item = _element_type(arguments[0] if arguments else Any, ancestors)
        schema = {"type": "array"} | ({"items": item.schema} if item.schema else {})
        return ArgumentType(
            schema, lambda values: [item.convert(value) for value in values], item.access
        )
    if dict in (hint, origin):
        return _mapping(*(arguments or (str, Any)), ancestors=ancestors)
    if hint in (Any, object):
        return ArgumentType({})
    if hint in _SCALARS:
        # JSON does not tell 2 from 2.0.
        return ArgumentType({"type": _SCALARS[hint]}, hint)
    if hint is Path:
        raise TypeError("the sandbox must know how a path is used. Use ReadPath or WritePath.")
    if isinstance(hint, type) and issubclass(hint, Enum):
        return _enum([member.value for member in hint], hint)
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return _dataclass(hint, ancestors)
    if type(hint).__name__ == "TypeAliasType":
        return _argument_type(hint.__value__, (*ancestors, hint))
    raise TypeError(f"{getattr(hint, '__name__', hint)} has no JSON form. {_SUPPORTED_TYPES_HINT}")


def _annotated(hint: Any, metadata: tuple[Any, ...], ancestors: tuple[Any, ...]) -> ArgumentType:
    access = next((extra for extra in metadata if isinstance(extra, Access)), None)
    argument = (
        ArgumentType({"type": "string"}, Path, access)
        if access
        else _argument_type(hint, ancestors)
    )
    description = " ".join(extra for extra in metadata if isinstance(extra, str))
    described = {"description": description} if description else {}
    return dataclasses.replace(argument, schema=argument.schema | described)


def _union(members: tuple[Any, ...], ancestors: tuple[Any, ...]) -> ArgumentType:
    present = [member for member in members if member is not types.NoneType]
    if len(present) == 1:
        argument = _argument_type(present[0], ancestors)
    elif all(member in _SCALARS for member in present):
        argument = ArgumentType({"type": [_SCALARS[member] for member in present]})
    else:
        raise TypeError("a union may join only str, int, float and bool. Use separate arguments.")
    return dataclasses.replace(argument, nullable=len(present) < len(members))


def _enum(values: Iterable[Any], convert: Callable[[Any], Any]) -> ArgumentType:
    values = list(values)
    if not all(type(value) in _SCALARS for value in values):
        raise TypeError("each choice must be a str, int, float or bool.")
    kinds = {_SCALARS[type(value)] for value in values}
    return ArgumentType(
        ({"type": kinds.pop()} if len(kinds) == 1 else {}) | {"enum": values}, convert
    )


def _element_type(hint: Any, ancestors: tuple[Any, ...]) -> ArgumentType:
    """Returns the type of a list's or a dict's values, where None is not an omission."""
    argument = _argument_type(hint, ancestors)
    if not argument.nullable:
        return argument
    return ArgumentType(
        {"anyOf": [argument.schema, {"type": "null"}]},
        lambda value: None if value is None else argument.convert(value),
        argument.access,
    )


def _mapping(key: Any, value: Any, *, ancestors: tuple[Any, ...]) -> ArgumentType:
    if key is not str:
        raise TypeError("the keys of a JSON object are text. Use dict[str, ...].")
    item = _element_type(value, ancestors)
    _reject_nested_paths(item.access)
    schema = {"type": "object"} | ({"additionalProperties": item.schema} if item.schema else {})
    return ArgumentType(
        schema, lambda given: {name: item.convert(it) for name, it in given.items()}
    )


def _dataclass(kind: type, ancestors: tuple[Any, ...]) -> ArgumentType:
    fields, paths = parameters_type(
        kind, inspect.signature(kind).parameters.values(), (*ancestors, kind)
    )
    _reject_nested_paths(paths)
    return ArgumentType(fields.schema, lambda given: kind(**fields.convert(given)))


def _reject_nested_paths(found: object) -> None:
    if found:
        raise TypeError("the host cannot see a nested path. Make it an argument of the tool.")
