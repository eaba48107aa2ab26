"""Native commands, which only an `external` tool can run unconfined."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agentos._host import host
from agentos._results import to_json

__all__ = ["Output", "run"]


@dataclass(frozen=True)
class Output:
    """The exit status of a command, and what it wrote."""

    status: int
    stdout: bytes
    stderr: bytes


def run(
    argv: Sequence[str | Path],
    *,
    stdin: str | bytes = b"",
    folder: str | Path | None = None,
    timeout: float | None = None,
    stream: bool = False,
    confined: bool = False,
) -> Output:
    """Runs a program with no shell. A status other than 0 is not an error.

    With `stream`, the user sees its output as it comes. With `confined`, it runs in a sandbox that
    has the call's own files, and its changes are the call's.
    """
    if isinstance(argv, str):
        raise TypeError(f"there is no shell, so give a list of words, such as {argv.split()}")
    options = {"folder": folder, "timeout_seconds": timeout, "stream": bool(stream)}
    request = to_json({"argv": list(argv), "confined": bool(confined)} | options)
    return host().run(
        request, stdin.encode() if isinstance(stdin, str) else bytes(memoryview(stdin))
    )
