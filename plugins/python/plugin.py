"""A Python REPL whose file writes are transactions. See docs/reference/tools/python.md.

An exception is a result, not a failure, and the plugin rolls its changes back itself. The host
drops a service after a failed call that wrote files, and the variables would go with it.
"""

from agentos import Output, Plugin, context
from agentos_repl.session import RunResult, Session

# More conversations than one process has going at once. Each holds memory until it is dropped.
MAX_SESSIONS = 8
NEW_SESSION = "[New Python session: no earlier variables or imports.]"

plugin = Plugin(files="write", calls=["*"])


@plugin.service
class Interpreter:
    def __init__(self) -> None:
        # By thread, so that an agent in the background cannot change a chat's variables.
        # The last one used comes last.
        self._sessions: dict[str | None, Session] = {}

    @plugin.tool
    def run(self, code: str) -> Output[RunResult]:
        """Run Python code. Gives what it prints and the last expression's value. Variables persist between calls. Standard library and files only: no pip, network or subprocess. Call your other tools in it, to loop over them in one step: `tools.files_grep(pattern="x")` has `.text` and `.data`, and `tools.available()` gives their schemas. After an exception no file is changed."""  # noqa: E501
        thread = context.current()["thread"]
        known = self._sessions.pop(thread, None)
        session = self._sessions[thread] = known or Session()
        if len(self._sessions) > MAX_SESSIONS:
            del self._sessions[next(iter(self._sessions))]
        result = session.run(code)
        # A model's history may show variables from before a restart. A script wants the bare value.
        if thread and result.data.new_session:
            return Output(f"{NEW_SESSION}\n{result.text}", result.data)
        return result
