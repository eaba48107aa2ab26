"""The current call's context, and its logging and progress."""

import json
from typing import Any, Literal

from agentos._host import check_u64, host
from agentos._results import to_text

__all__ = ["current", "log", "progress", "settings"]


def current() -> dict[str, Any]:
    """Returns `workspace`, `thread`, `agent`, `speaker`, `time_zone`, `folders` and `settings`.

    A plugin with timers also gets `timers_fire`, and one that may publish `plugin.agent_requested`
    gets `origin`. Hosts may add keys.
    """
    return dict(json.loads(host().current()))


def settings() -> dict[str, Any]:
    """Returns the `settings` of the plugin's config.yaml."""
    return current().get("settings") or {}


def log(message: object, *, level: Literal["debug", "info", "warn", "error"] = "info") -> None:
    """Adds a line to the host's log."""
    host().log(str(level), to_text(str(message)))


def progress(done: int, total: int | None = None, message: str = "") -> None:
    """Says how far a long call has come."""
    total = None if total is None else check_u64("total", total)
    host().progress(check_u64("done", done), total, to_text(message))
