"""Events between plugins."""

from dataclasses import KW_ONLY, dataclass, field
from datetime import UTC, datetime
from typing import Any

from agentos._host import host
from agentos._results import to_json, to_text

__all__ = ["Event", "publish"]


@dataclass(frozen=True)
class Event:
    """An event, as a handler receives it. The defaults are for tests."""

    topic: str
    payload: Any = None
    _: KW_ONLY
    id: str = "test"
    source: str = "_user"
    time: datetime = field(default_factory=lambda: datetime.now(UTC))


def publish(topic: str, payload: object = None) -> None:
    """Publishes when the call commits, and not at all if it fails."""
    host().publish(to_text(topic), to_json(payload))
