"""The `tools` variable, through which code calls the agent's other tools."""

from collections.abc import Callable, Mapping
from functools import partial

from agentos import tools
from agentos.tools import ToolInfo, ToolResult


class Tools:
    """`tools.files_read(path="a")` calls a tool, and `tools.available()` describes them all."""

    def __init__(self, flush_files: Callable[[], None]) -> None:
        self._flush_files = flush_files

    def call(
        self, name: str, arguments: Mapping[str, object] | None = None, /, **more: object
    ) -> ToolResult:
        # The tool must see what the code has written, even to a file that is still open.
        self._flush_files()
        return tools.call(name, arguments, **more)

    def available(self) -> list[ToolInfo]:
        return tools.available()

    def __getattr__(self, name: str) -> Callable[..., ToolResult]:
        # Libraries look for special methods, and no tool's name starts like those.
        if name.startswith("_"):
            raise AttributeError(name)
        tool = partial(self.call, name)
        setattr(self, name, tool)
        return tool
