"""Declares a plugin: its capabilities, tools, event handlers and service."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeVar, get_args, overload

Effect = Literal["read", "write", "external"]
Category = Literal["general", "network", "destructive"]
Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)


@dataclass(frozen=True)
class Secret:
    """A key that the host adds to requests for `origin`. The plugin never sees it.

    The key is a bearer token, unless a `header`, a `query` parameter or a `basic` user is named.
    """

    name: str
    origin: str
    _: KW_ONLY
    header: str | None = None
    query: str | None = None
    basic: str | None = None


@dataclass(frozen=True)
class Tool:
    function: Callable[..., Any]
    # The tool's part of the manifest, less what the signature gives.
    manifest: dict[str, Any]


@dataclass(frozen=True)
class Handler:
    function: Callable[..., Any]
    topic: str
    effect: Effect


class Plugin:
    """The capabilities that a plugin asks for. Its decorators leave functions as they are."""

    def __init__(
        self,
        *,
        files: Literal["read", "write"] | None = None,
        data: bool = False,
        cache: bool = False,
        knowledge: bool = False,
        net: Sequence[str] = (),
        secrets: Sequence[Secret] = (),
        publish: Sequence[str] = (),
        models: bool = False,
        commands: Sequence[str] = (),
        calls: Sequence[str] = (),
    ) -> None:
        _check_choice("files", files, (None, "read", "write"))
        self._capabilities: dict[str, Any] = {
            "files": files,
            "data": data,
            "cache": cache,
            "knowledge": knowledge,
            "net": _require_list("net", net),
            "secrets": [_secret_manifest(secret) for secret in _require_list("secrets", secrets)],
            "publish": _require_list("publish", publish),
            "models": models,
            "commands": _require_list("commands", commands),
        }
        if calls:
            self._capabilities["calls"] = _require_list("calls", calls)
        self._tools: dict[str, Tool] = {}
        self._handlers: list[Handler] = []
        self._service: type | None = None

    @overload
    def tool(self, function: Function, /) -> Function: ...

    @overload
    def tool(
        self,
        /,
        *,
        effect: Effect = "write",
        confirm: bool = False,
        confirm_when: Sequence[str] = (),
        context: bool = False,
        category: Category = "general",
        name: str | None = None,
        read_when: Mapping[str, Sequence[object]] | None = None,
    ) -> Callable[[Function], Function]: ...

    def tool(
        self,
        function: Callable[..., Any] | None = None,
        /,
        *,
        effect: Effect = "write",
        confirm: bool = False,
        confirm_when: Sequence[str] = (),
        context: bool = False,
        category: Category = "general",
        name: str | None = None,
        read_when: Mapping[str, Sequence[object]] | None = None,
    ) -> Callable[..., Any]:
        """Makes a function a tool. Its docstring and type hints describe it to the model."""
        _check_choice("effect", effect, get_args(Effect))
        _check_choice("category", category, get_args(Category))
        if context and effect != "read":
            raise ValueError('a context tool changes nothing. Add effect="read".')

        def register(function: Callable[..., Any]) -> Callable[..., Any]:
            _check_function(function)
            tool_name = name or function.__name__
            if tool_name in self._tools:
                raise ValueError(f"two tools are called {tool_name}. Give one another `name=`.")
            manifest = {
                "name": tool_name,
                "description": inspect.getdoc(function) or "",
                "effect": effect,
                "category": category,
                "confirm": confirm,
                "confirm_when": _require_list("confirm_when", confirm_when),
                "context": context,
                "read_when": {key: _require_list(key, it) for key, it in (read_when or {}).items()},
            }
            self._tools[tool_name] = Tool(function, manifest)
            return function

        return register if function is None else register(function)

    def on(self, topic: str, *, effect: Effect = "write") -> Callable[[Function], Function]:
        """Makes a function the handler of a topic, of a pattern with `*`, or of `timer`."""
        if not isinstance(topic, str):
            raise TypeError('a handler needs a topic, as in @plugin.on("timer")')
        _check_choice("effect", effect, get_args(Effect))

        def register(function: Function) -> Function:
            _check_function(function)
            self._handlers.append(Handler(function, topic, effect))
            return function

        return register

    def service(self, state: Class) -> Class:
        """Keeps one instance of this class between calls. Its methods can be tools and handlers."""
        if self._service is not None:
            raise ValueError(f"{self._service.__name__} is already the service. Merge the two.")
        self._service = state
        return state


def _check_choice(option: str, value: object, choices: tuple[object, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{option} cannot be {value!r}. Use {' or '.join(map(repr, choices))}.")


def _check_function(function: Any) -> None:
    if not callable(function):
        raise TypeError('options go by name, as in @plugin.tool(effect="read")')
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        raise TypeError(f"{function.__name__} must return its result. Drop `async` or `yield`.")


def _require_list(option: str, values: Sequence[Any]) -> list[Any]:
    if isinstance(values, str | Secret):
        raise TypeError(f"{option} takes a list. Write [{values!r}].")
    return list(values)


def _secret_manifest(secret: Secret) -> dict[str, Any]:
    locations = {"header": secret.header, "query": secret.query, "basic": secret.basic}
    send = {location: name for location, name in locations.items() if name is not None}
    if len(send) > 1:
        raise ValueError(f"{secret.name} can be sent one way. Keep one of {', '.join(send)}.")
    return {"name": secret.name, "origin": secret.origin, "send": send or "bearer"}
