from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Annotated, Any, Literal

import pytest

from agentos import Plugin, ReadPath, Secret, WritePath
from agentos._dispatch import Dispatcher


class Units(Enum):
    METRIC = "metric"
    IMPERIAL = "imperial"


@dataclass
class Address:
    city: Annotated[str, "Its name."]
    tags: list[str] = field(default_factory=list)


@dataclass
class Tree:
    children: "list[Tree]"


@dataclass
class Upload:
    file: ReadPath


def manifest_of(function, **options):
    plugin = Plugin()
    plugin.tool(**options)(function)
    return Dispatcher(plugin).manifest()


def tool_taking(hint):
    def tool(value: hint): ...

    return tool


def test_tool_is_described_by_its_signature():
    def count(file: Annotated[ReadPath, "A text file."], least: int = 1, *, word: str | None):
        """Count words."""

    assert manifest_of(count, effect="read")["tools"] == [
        {
            "name": "count",
            "description": "Count words.",
            "effect": "read",
            "category": "general",
            "confirm": False,
            "confirm_when": [],
            "context": False,
            "read_when": {},
            "paths": {"file": "read"},
            "parameters": {
                "type": "object",
                "properties": {
                    "file": {"type": "string", "description": "A text file."},
                    "least": {"type": "integer", "default": 1},
                    "word": {"type": "string"},
                },
                "required": ["file"],
                "additionalProperties": False,
            },
        }
    ]


def test_options_reach_the_manifest():
    options = {
        "name": "send-it",
        "effect": "external",
        "confirm": True,
        "confirm_when": ["value"],
        "category": "network",
        "read_when": {"value": ["GET", None]},
    }
    assert manifest_of(tool_taking(str), **options)["tools"][0].items() >= options.items()


@pytest.mark.parametrize(
    ("hint", "schema"),
    [
        (float, {"type": "number"}),
        ("bool", {"type": "boolean"}),
        (Any, {}),
        (list, {"type": "array"}),
        (dict[str, Any], {"type": "object"}),
        (dict[str, int], {"type": "object", "additionalProperties": {"type": "integer"}}),
        (int | str, {"type": ["integer", "string"]}),
        (Literal["a", "b"], {"type": "string", "enum": ["a", "b"]}),
        (Units, {"type": "string", "enum": ["metric", "imperial"]}),
        (Annotated[int | None, "Age."], {"type": "integer", "description": "Age."}),
        (
            list[int | None],
            {"type": "array", "items": {"anyOf": [{"type": "integer"}, {"type": "null"}]}},
        ),
        (
            Address,
            {
                "type": "object",
                "properties": {
                    "city": {"type": "string", "description": "Its name."},
                    "tags": {"type": "array", "items": {"type": "string"}},
                },
                "required": ["city"],
                "additionalProperties": False,
            },
        ),
    ],
)
def test_hint_gives_a_plain_schema(hint, schema):
    assert manifest_of(tool_taking(hint))["tools"][0]["parameters"]["properties"] == {
        "value": schema
    }


@pytest.mark.parametrize(
    ("hint", "advice"),
    [
        (Path, "Use ReadPath or WritePath"),
        (bytes, "bytes has no JSON form"),
        (dict[int, str], "keys of a JSON object are text"),
        (Address | str, "Use separate arguments"),
        (Tree, "Tree contains itself"),
        (Upload, "nested path"),
        (dict[str, ReadPath], "nested path"),
    ],
)
def test_unfit_hint_names_its_argument_and_the_fix(hint, advice):
    with pytest.raises(TypeError, match=f"`value` of tool: .*{advice}"):
        manifest_of(tool_taking(hint))


def test_capabilities_follow_from_paths_and_handlers():
    plugin = Plugin(files="read", secrets=[Secret("A", "https://a"), Secret("B", "b", query="k")])
    plugin.tool(tool_taking(list[WritePath] | None))
    plugin.on("timer", effect="external")(lambda event: None)
    manifest = Dispatcher(plugin).manifest()
    assert manifest["capabilities"] == {
        "files": "write",
        "data": False,
        "cache": False,
        "knowledge": False,
        "net": [],
        "secrets": [
            {"name": "A", "origin": "https://a", "send": "bearer"},
            {"name": "B", "origin": "b", "send": {"query": "k"}},
        ],
        "publish": [],
        "timers": True,
        "models": False,
        "commands": [],
    }
    assert manifest["subscriptions"] == [{"topic": "timer", "effect": "external"}]


def test_context_tool_and_its_folders_are_asked_for():
    plugin = Plugin(cache=True, knowledge=True)

    @plugin.tool(effect="read", context=True)
    def recall(message: str, most: int = 3): ...

    manifest = Dispatcher(plugin).manifest()
    assert manifest["capabilities"].items() >= {"cache": True, "knowledge": True}.items()
    assert manifest["tools"][0]["context"] is True


async def async_tool(): ...


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda plugin: plugin.tool(lambda text: text), "no type hint"),
        (lambda plugin: plugin.tool(lambda *texts: texts), "cannot be passed by name"),
        (lambda plugin: plugin.tool(lambda self: self), "Put @plugin.service"),
        (lambda plugin: plugin.tool(async_tool), "Drop `async`"),
        (lambda plugin: plugin.tool("read"), "options go by name"),
        (lambda plugin: plugin.tool(effect="reed"), "Use 'read' or 'write' or 'external'"),
        (lambda plugin: plugin.tool(read_when={"x": [1]})(tool_taking(int)), "read_when names `x`"),
        (
            lambda plugin: plugin.tool(confirm_when=["x"])(tool_taking(int)),
            "confirm_when names `x`",
        ),
        (lambda plugin: plugin.tool(confirm_when="value")(tool_taking(int)), "takes a list"),
        (lambda plugin: plugin.tool(context=True), 'Add effect="read"'),
        (
            lambda plugin: plugin.tool(effect="read", context=True)(tool_taking(str)),
            "`message: str`",
        ),
        (lambda plugin: [plugin.tool(tool_taking(int)) for _ in "12"], "two tools are called tool"),
        (lambda plugin: plugin.on(async_tool), "needs a topic"),
        (lambda plugin: plugin.on("timer")(lambda: None), "must take one argument"),
        (lambda plugin: [plugin.service(Address), plugin.service(Tree)], "already the service"),
        (lambda _: Plugin(net="example.com"), "net takes a list"),
        (lambda _: Plugin(secrets=[Secret("A", "a", query="k", basic="u")]), "sent one way"),
    ],
)
def test_misuse_names_the_fix(mistake, advice):
    plugin = Plugin()
    with pytest.raises((TypeError, ValueError), match=advice):
        mistake(plugin)
        Dispatcher(plugin)
