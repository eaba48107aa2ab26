"""A stand-in for the host, for tests under ordinary Python. It checks no grant or effect."""

import json
import os
import sys
from collections import defaultdict, deque
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, Self

from agentos import _host
from agentos._errors import Error
from agentos._results import to_json
from agentos.commands import Output
from agentos.http import Request, Response

__all__ = ["Host"]

_MODEL = "test/model"


class Host:
    """Takes the host's place inside a `with` block.

    Nothing reaches a network, a model or a program: each request takes the next queued answer of
    its kind, or fails as `unavailable`.
    """

    def __init__(
        self,
        *,
        settings: Mapping[str, object] | None = None,
        context: Mapping[str, object] | None = None,
    ) -> None:
        """Makes a host. `context` replaces keys of `context.current()`."""
        self.commands: list[dict[str, Any]] = []
        self.calls: list[tuple[str, Any]] = []
        self.requests: list[Request] = []
        self.published: list[tuple[str, Any]] = []
        self.timers: dict[str, datetime] = {}
        self._connection = _FakeConnection(
            self, {"settings": dict(settings or {}), **(context or {})}
        )

    def __enter__(self) -> Self:
        _host.installed.append(self._connection)
        return self

    def __exit__(self, *_: object) -> None:
        _host.installed.remove(self._connection)

    def queue_response(
        self, status: int, body: object = b"", *, headers: Mapping[str, str] | None = None
    ) -> None:
        """Answers one HTTP request. A body that is not text or bytes is sent as JSON."""
        if not isinstance(body, bytes):
            body = (body if isinstance(body, str) else to_json(body)).encode()
        fields = {name.lower(): value for name, value in (headers or {}).items()}
        self._connection.answers["response"].append(Response(status, fields, body))

    def queue_completion(self, text: str) -> None:
        """Answers one `models.complete`."""
        self._connection.answers["completion"].append(text)

    def queue_embeddings(self, vectors: list[list[float]]) -> None:
        """Answers one `models.embed`."""
        self._connection.answers["embeddings"].append(vectors)

    def queue_output(self, status: int, stdout: bytes = b"", stderr: bytes = b"") -> None:
        """Answers one `commands.run`."""
        self._connection.answers["output"].append(Output(status, stdout, stderr))

    def queue_tool_result(self, text: str, data: object = None) -> None:
        """Answers one `tools.call`."""
        result = {"text": text, "data": data, "skipped": False}
        self._connection.answers["tool_result"].append(result)


class _FakeConnection:
    def __init__(self, record: Host, context: dict[str, object]) -> None:
        self.answers: defaultdict[str, deque[Any]] = defaultdict(deque)
        self._record = record
        self._context = context

    def current(self) -> str:
        defaults = dict.fromkeys(["workspace", "thread", "agent", "speaker"]) | {"time_zone": "UTC"}
        return to_json(defaults | {"folders": ["."], "timers_fire": True} | self._context)

    def log(self, level: str, message: str) -> None:
        print(f"{level}: {message}", file=sys.stderr)

    def progress(self, done: int, total: int | None, message: str) -> None:
        self.log("progress", f"{done}/{'?' if total is None else total} {message}")

    def publish(self, topic: str, payload: str) -> None:
        self._record.published.append((topic, json.loads(payload)))

    def schedule(self, id: str, unix_millis: int) -> None:
        self._record.timers[id] = datetime.fromtimestamp(unix_millis / 1000, UTC)

    def set_executable(self, path: str, executable: bool) -> None:
        mode = os.stat(path).st_mode & ~0o111
        os.chmod(path, mode | (mode & 0o444) >> 2 if executable else mode)

    def cancel(self, id: str) -> None:
        self._record.timers.pop(id, None)

    def complete(self, request: str) -> str:
        return to_json({"text": self._take_answer("completion"), "model": _MODEL})

    def embed(self, request: str) -> str:
        return to_json({"vectors": self._take_answer("embeddings"), "model": _MODEL})

    def run(self, request: str, stdin: bytes) -> Output:
        self._record.commands.append(json.loads(request))
        output: Output = self._take_answer("output")
        return output

    def call_tool(self, name: str, arguments: str) -> str:
        self._record.calls.append((name, json.loads(arguments)))
        return to_json(self._take_answer("tool_result"))

    def available_tools(self) -> str:
        return "[]"

    def roll_back(self) -> None:
        """A test's files are real, and stay as they are."""
        self._record.published.clear()
        self._record.timers.clear()

    def fetch(self, request: Request) -> Response:
        self._record.requests.append(request)
        response: Response = self._take_answer("response")
        return response

    def _take_answer(self, kind: str) -> Any:
        if not self.answers[kind]:
            raise Error(
                f"the test has queued no {kind}\n"
                f"  Call queue_{kind} inside `with agentos.testing.Host() as host`.",
                code="unavailable",
            )
        return self.answers[kind].popleft()
