"""Routes calls and events to a plugin's functions, whose signatures are read once, in the build."""

import inspect
import json
import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from agentos._arguments import parameters_type
from agentos._errors import Error
from agentos._output_schema import output_schema
from agentos._plugin import Handler, Plugin, Tool
from agentos._results import Content, Output, to_content
from agentos.events import Event

_TIMER_TOPIC = "timer"


class Dispatcher:
    def __init__(self, plugin: Plugin) -> None:
        self._plugin = plugin
        self._state: Any = None
        self._tools: dict[str, Callable[[dict[str, Any]], list[Content]]] = {}
        self._tool_manifests = [self._add_tool(tool) for tool in plugin._tools.values()]
        self._handlers = [self._prepare_handler(handler) for handler in plugin._handlers]

    @property
    def is_service(self) -> bool:
        return self._plugin._service is not None

    def manifest(self) -> dict[str, Any]:
        """Returns the manifest, less the name, version and description, which are the project's."""
        requested = self._plugin._capabilities
        handlers = self._plugin._handlers
        uses = {
            requested["files"],
            *(use for tool in self._tool_manifests for use in tool["paths"].values()),
        }
        implied = {
            "files": next((use for use in ("write", "read") if use in uses), None),
            "timers": any(handler.topic == _TIMER_TOPIC for handler in handlers),
        }
        return {
            "capabilities": requested | implied,
            "tools": self._tool_manifests,
            "subscriptions": [{"topic": it.topic, "effect": it.effect} for it in handlers],
        }

    def call_tool(self, name: str, arguments: str) -> list[Content]:
        if name not in self._tools:
            raise Error(f"no tool is called {name}", code="not-found")
        return self._tools[name](json.loads(arguments))

    def on_event(self, text: str) -> None:
        given = json.loads(text)
        time = datetime.fromisoformat(given["time"])
        event = Event(
            given["topic"], given["payload"], id=given["id"], source=given["source"], time=time
        )
        for pattern, handle in self._handlers:
            if pattern.fullmatch(event.topic):
                handle(event)
                return
        raise Error(f"no handler takes {event.topic}", code="not-found")

    def start(self) -> None:
        if self._plugin._service is not None:
            self._state = self._plugin._service()

    def call_hook(self, method: str) -> None:
        """Calls the service's `health` or `stop`, if it has one."""
        function = getattr(self._state, method, None)
        if callable(function):
            function()

    def _add_tool(self, tool: Tool) -> dict[str, Any]:
        if self.is_service and tool.function.__name__ in ("health", "stop"):
            raise TypeError(
                f"the host calls a service's `{tool.function.__name__}`. "
                "Rename the function, and keep the tool's name with `name=`."
            )
        call, parameters = self._bind(tool.function)
        input_type, paths = parameters_type(tool.function, parameters)
        tool_name = tool.manifest["name"]
        arguments = input_type.schema["properties"]
        for option in ("read_when", "confirm_when"):
            for argument in tool.manifest[option]:
                if argument not in arguments:
                    raise TypeError(f"{option} names `{argument}`, which {tool_name} lacks")
        required = set(input_type.schema.get("required", ()))
        if tool.manifest["context"] and ("message" not in arguments or required - {"message"}):
            raise TypeError(f"{tool_name} is a context tool, so it is given just `message: str`")
        output = output_schema(tool.function)

        def run(given: dict[str, Any]) -> list[Content]:
            result = call(**input_type.convert(given))
            # With no schema in the manifest, the host would send the model the data too.
            if isinstance(result, Output) and output is None:
                raise TypeError(
                    f"{tool_name} returns Output, which its annotation must say. "
                    "Write `-> Output[T]`, or `-> Output` for any JSON."
                )
            return to_content(result)

        self._tools[tool_name] = run
        uses = {name: access.value for name, access in paths.items()}
        manifest = tool.manifest | {"parameters": input_type.schema, "paths": uses}
        return manifest if output is None else manifest | {"output": output}

    def _prepare_handler(self, handler: Handler) -> tuple[re.Pattern[str], Callable[..., object]]:
        call, parameters = self._bind(handler.function)
        if len(parameters) != 1:
            raise TypeError(f"{handler.function.__name__} must take one argument, the Event")
        return re.compile(".*".join(map(re.escape, handler.topic.split("*")))), call

    def _bind(
        self, function: Callable[..., Any]
    ) -> tuple[Callable[..., object], list[inspect.Parameter]]:
        parameters = list(inspect.signature(function).parameters.values())
        if not parameters or parameters[0].name != "self":
            return function, parameters
        if not self.is_service:
            raise TypeError(f"{function.__name__} is a method. Put @plugin.service on its class.")
        return lambda *given, **named: function(self._state, *given, **named), parameters[1:]
