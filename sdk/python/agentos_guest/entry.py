"""The exports of `agentos:plugin`."""

from collections.abc import Callable
from typing import TypeVar

from agentos_guest import CODE_FOLDER, snapshot

# isort: split
from componentize_py_types import Err
from wit_world.imports import plugin_types

from agentos import _host
from agentos._errors import to_error
from agentos._results import Content, Data, to_text

Result = TypeVar("Result")

_plugin = snapshot.load()


def _call_export(function: Callable[..., Result], *arguments: str) -> Result:
    try:
        return function(*arguments)
    except BaseException as error:
        failure = to_error(error, CODE_FOLDER)
    raise Err(plugin_types.Failure(to_text(str(failure.code)), to_text(str(failure))))


def _lower(content: Content) -> object:
    if isinstance(content, str):
        return plugin_types.Content_Text(content)
    if isinstance(content, Data):
        return plugin_types.Content_Data(content.json)
    return plugin_types.Content_Media(plugin_types.Media(content.mime_type, content.data))


class Handler:
    def describe(self) -> str:
        return _plugin().manifest

    def call_tool(self, name: str, arguments: str) -> list[object]:
        result = _call_export(_plugin().dispatcher.call_tool, name, arguments)
        return [_lower(content) for content in result]

    def on_event(self, event: str) -> None:
        _call_export(_plugin().dispatcher.on_event, event)


class Lifecycle:
    def start(self) -> None:
        _call_export(_plugin().dispatcher.start)

    def health(self) -> None:
        _call_export(_plugin().dispatcher.call_hook, "health")

    def stop(self) -> None:
        try:
            _call_export(_plugin().dispatcher.call_hook, "stop")
        except Err as error:
            # The contract gives `stop` no way to fail.
            _host.host().log("error", error.value.message)
