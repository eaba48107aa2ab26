"""Other plugins' tools, called inside this call's transaction. Ask for them with `calls`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from agentos._host import host
from agentos._results import to_json

__all__ = ["ToolInfo", "ToolResult", "available", "call"]

# A script may make thousands of calls, and `json.loads` would search each reply for white space.
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class ToolResult:
    """`data` matches the tool's output schema. A dry run has `skipped` a tool that acts outside."""

    text: str
    data: Any
    skipped: bool


@dataclass(frozen=True)
class ToolInfo:
    """`parameters` and `output` are JSON Schemas."""

    name: str
    description: str
    parameters: dict[str, Any]
    output: dict[str, Any] | None
    effect: str


def call(name: str, arguments: Mapping[str, object] | None = None, /, **more: object) -> ToolResult:
    """Calls a tool, as in `call("files_read", path="a.txt")`. Raises `Error` if it fails."""
    given = {**arguments, **more} if arguments else more
    reply, _ = _DECODER.raw_decode(host().call_tool(name, to_json(given)))
    return ToolResult(reply["text"], reply["data"], reply["skipped"])


def available() -> list[ToolInfo]:
    """Gives the tools that this call may call."""
    return [
        ToolInfo(it["name"], it["description"], it["parameters"], it.get("output"), it["effect"])
        for it in json.loads(host().available_tools())
    ]
