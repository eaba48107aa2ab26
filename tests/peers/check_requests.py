"""Checks requests against the types in the providers' own SDKs.

Standard input is a JSON list of [path, body]. Each mismatch is printed, and fails the run. The SDKs
check nothing at run time, and pydantic would let unknown keys and lazy lists pass.
"""

import collections.abc
import functools
import json
import sys
import types
import typing

import ollama._types
import pydantic
import typing_extensions
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

TYPES = {
    "/messages": MessageCreateParamsStreaming,
    "/chat/completions": CompletionCreateParamsStreaming,
    "/responses": ResponseCreateParamsStreaming,
}
WRAPPERS = (typing.Required, typing.NotRequired, typing.Annotated)


@functools.cache
def fields_of(kind):
    return typing.get_type_hints(kind, include_extras=True)


def problems(value, kind, place):
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if isinstance(kind, typing_extensions.TypeAliasType):
        return problems(value, kind.__value__, place)
    if origin in WRAPPERS:
        return problems(value, arguments[0], place)
    if origin in (typing.Union, types.UnionType):
        return min((problems(value, member, place) for member in arguments), key=len)
    if origin is typing.Literal:
        # Many problems, so that the union member with the right tag is the one reported.
        return [] if value in arguments else [f"{place} is {value!r}"] * 9
    if typing_extensions.is_typeddict(kind) and isinstance(value, dict):
        return object_problems(value, fields_of(kind), place)
    if origin in (dict, collections.abc.Mapping) and isinstance(value, dict):
        return object_problems(value, dict.fromkeys(value, arguments[1]), place)
    if origin is not None and origin is not dict and isinstance(value, list):
        found = (problems(item, arguments[0], f"{place}[{at}]") for at, item in enumerate(value))
        return [problem for each in found for problem in each]
    plain = {float: (int, float), typing.Any: object}.get(kind, kind)
    is_plain = plain in (str, int, bool, object, types.NoneType, (int, float))
    return [] if is_plain and isinstance(value, plain) else [f"{place} is no {kind}"] * 9


def object_problems(value, fields, place):
    required = (key for key, kind in fields.items() if typing.get_origin(kind) is typing.Required)
    found = [f"{place}.{key} is missing" for key in required if key not in value]
    for key, field in value.items():
        known = key in fields
        found += problems(field, fields[key], f"{place}.{key}") if known else [f"{place}.{key}?"]
    return found


def ollama_problems(body):
    # The SDK takes an image's base64 only inside its own wrapper.
    for message in body["messages"]:
        message["images"] = [{"value": image} for image in message.get("images", [])]
    try:
        ollama._types.ChatRequest.model_validate(body)
        ollama._types.Options.model_validate(body["options"], extra="forbid")
        for message in body["messages"]:
            ollama._types.Message.model_validate(message)
    except pydantic.ValidationError as error:
        return [str(error)]
    return []


def main():
    found = set()
    for path, body in json.load(sys.stdin):
        if path.endswith("/api/chat"):
            found.update(ollama_problems(body))
        else:
            [kind] = (kind for ending, kind in TYPES.items() if path.endswith(ending))
            found.update(problems(body, kind, path))
    sys.stdout.writelines(f"{problem}\n" for problem in sorted(found))
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
