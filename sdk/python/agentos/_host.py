"""The SDK's interface to its host: the real one in a component, and a fake one elsewhere."""

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from agentos import commands
    from agentos.http import Request, Response


class Host(Protocol):
    """The imports of `agentos:plugin`, and HTTP. Each raises `Error` when it fails."""

    def current(self) -> str: ...
    def log(self, level: str, message: str) -> None: ...
    def progress(self, done: int, total: int | None, message: str) -> None: ...
    def set_executable(self, path: str, executable: bool) -> None: ...
    def publish(self, topic: str, payload: str) -> None: ...
    def schedule(self, id: str, unix_millis: int) -> None: ...
    def cancel(self, id: str) -> None: ...
    def complete(self, request: str) -> str: ...
    def embed(self, request: str) -> str: ...
    def run(self, request: str, stdin: bytes) -> "commands.Output": ...
    def fetch(self, request: "Request") -> "Response": ...


# The last one is in force.
installed: list[Host] = []


def host() -> Host:
    if installed:
        return installed[-1]
    from agentos.testing import Host as FakeHost

    return FakeHost()._connection


def check_u64(name: str, number: float) -> int:
    """Rejects a number out of range, which would crash the instance on its way to the host."""
    if not 0 <= number < 2**64:
        raise ValueError(f"{name} cannot be {number}")
    return int(number)
