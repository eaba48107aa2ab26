"""The running call's changes."""

from agentos._host import host

__all__ = ["roll_back"]


def roll_back() -> None:
    """Drops the files, events and timers that the call has staged so far, and lets it go on."""
    host().roll_back()
