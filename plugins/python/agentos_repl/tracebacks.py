"""Formats an exception for the user: their own lines, and what to do about it."""

import os
import sys
import traceback
from dataclasses import dataclass

# Room for a chain of a few exceptions. A message can be as long as the data that it quotes.
_MAX_TRACEBACK_CHARS = 4_000
_INTERNAL_PATHS = (
    os.path.dirname(traceback.__file__) + "/",
    # It holds the SDK too.
    os.path.dirname(os.path.dirname(__file__)) + "/",
    "<frozen ",
)


@dataclass(frozen=True)
class ErrorReport:
    text: str
    truncated: bool = False


def report(error: BaseException, calls: int) -> ErrorReport:
    """Formats the traceback and a hint. `calls` counts the session's calls, with this one."""
    try:
        summary = traceback.TracebackException.from_exception(error, lookup_lines=False)
        _drop_internal_frames(summary)
        text = "".join(summary.format()).rstrip()
    except Exception:
        # Failing the call could cost the variables.
        return ErrorReport(f"{type(error).__name__} (its traceback cannot be shown)")
    truncated = len(text) > _MAX_TRACEBACK_CHARS
    if truncated:
        half = _MAX_TRACEBACK_CHARS // 2
        text = f"{text[:half]}\n[{len(text) - 2 * half:,} characters left out.]\n{text[-half:]}"
    hint = _hint(error, calls)
    return ErrorReport(f"{text}\n[{hint}]" if hint else text, truncated)


def _drop_internal_frames(summary: traceback.TracebackException) -> None:
    # Not by recursion, since a chain of causes can be longer than the stack is deep.
    pending = [summary]
    while pending:
        link = pending.pop()
        link.stack[:] = [it for it in link.stack if not it.filename.startswith(_INTERNAL_PATHS)]
        pending += filter(None, [link.__cause__, link.__context__, *(link.exceptions or [])])


def _hint(error: BaseException, calls: int) -> str | None:
    if type(error) is NameError:
        began = "with this call" if calls == 1 else f"{calls - 1} call{'s' * (calls > 2)} ago"
        return f"This session began {began}. Whatever was set before then is gone: set it again."
    if isinstance(error, EOFError) and "reading a line" in str(error.args):
        return "Nobody can answer input(). Put the value in the code."
    if isinstance(error, ModuleNotFoundError):
        if str(error.name).partition(".")[0] in sys.stdlib_module_names:
            return "That part of the standard library does not exist in the sandbox."
        return "Packages cannot be installed. Use the standard library."
    if isinstance(error, PermissionError) and error.filename:
        return "The sandbox allows only the granted folders, and protects files such as .env."
    if isinstance(error, PermissionError) and error.errno:
        return "The sandbox has no sockets, and so no network and no asyncio loop."
    return None
