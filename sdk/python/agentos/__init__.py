"""Write AgentOS plugins in Python. See docs/reference/sdk/python.md."""

from agentos import commands, context, events, files, http, models, timers, tools, transaction
from agentos._arguments import ReadPath, WritePath
from agentos._errors import Error
from agentos._plugin import Plugin, Secret
from agentos._results import Media, Output
from agentos.events import Event

__all__ = [
    "Error",
    "Event",
    "Media",
    "Output",
    "Plugin",
    "ReadPath",
    "Secret",
    "WritePath",
    "commands",
    "context",
    "events",
    "files",
    "http",
    "models",
    "timers",
    "tools",
    "transaction",
]
