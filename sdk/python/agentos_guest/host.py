"""The imports of `agentos:plugin`."""

from collections.abc import Callable
from typing import Any, NoReturn

from componentize_py_types import Err
from wit_world.imports import commands, context, events, files, models, timers, tools, transaction

from agentos import Error
from agentos.commands import Output
from agentos.http import Request, Response
from agentos_guest import wasi_http


def _call_import(function: Callable[..., Any], *arguments: object) -> Any:
    try:
        return function(*arguments)
    except Err as error:
        raise Error(error.value.message, code=error.value.code) from None


class RealHost:
    def current(self) -> str:
        return str(context.current())

    def log(self, level: str, message: str) -> None:
        context.log(level, message)

    def progress(self, done: int, total: int | None, message: str) -> None:
        context.progress(done, total, message)

    def set_executable(self, path: str, executable: bool) -> None:
        _call_import(files.set_executable, path, executable)

    def publish(self, topic: str, payload: str) -> None:
        _call_import(events.publish, topic, payload)

    def schedule(self, id: str, unix_millis: int) -> None:
        _call_import(timers.schedule, id, unix_millis)

    def cancel(self, id: str) -> None:
        _call_import(timers.cancel, id)

    def complete(self, request: str) -> str:
        return str(_call_import(models.complete, request))

    def embed(self, request: str) -> str:
        return str(_call_import(models.embed, request))

    def run(self, request: str, stdin: bytes) -> Output:
        output = _call_import(commands.run, request, stdin)
        return Output(output.status, output.stdout, output.stderr)

    def call_tool(self, name: str, arguments: str) -> str:
        return str(_call_import(tools.call, name, arguments))

    def available_tools(self) -> str:
        return str(_call_import(tools.available))

    def roll_back(self) -> None:
        transaction.roll_back()

    def fetch(self, request: Request) -> Response:
        return wasi_http.fetch(request)


class BuildHost:
    """The host during the build, where a real import would crash without naming the line."""

    def __getattr__(self, name: str) -> NoReturn:
        raise RuntimeError("top-level code runs in the build, with no host. Move this into a tool.")
