"""One set of variables, and the running of code among them."""

import ast
import builtins
import contextlib
import functools
import importlib
import io
import itertools
import linecache
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from types import ModuleType
from typing import Annotated

from agentos import Error, Output, transaction
from agentos_repl import tracebacks
from agentos_repl.capture import Capture
from agentos_repl.files import OpenFiles
from agentos_repl.tool_access import Tools

ROLLED_BACK = "[Variables are kept. None of this call's file changes are.]"

# These outlive a session, as the modules that hold on to them do.
_capture = Capture()
_files = OpenFiles()
_call_numbers = itertools.count(1)


@dataclass(frozen=True)
class RunResult:
    success: Annotated[bool, "False if the code raised an exception."]
    stdout: Annotated[str, "What the code printed, to standard error too."]
    value: Annotated[str | None, "The repr of the last expression, unless that is None."]
    error: Annotated[str | None, "The traceback. Variables are kept, and file changes are not."]
    truncated: Annotated[bool, "True if the middle of the output or traceback is left out."]
    new_session: Annotated[bool, "True if there were no earlier variables or imports."]


class Session:
    def __init__(self) -> None:
        # A real module, since `pickle` and `dataclasses` look a class's module up by name.
        self._module = ModuleType("__main__")
        vars(self._module).update(__builtins__=builtins, exit=sys.exit, quit=sys.exit)
        vars(self._module).update(tools=Tools(_files.flush), ToolError=Error)
        self._calls = 0

    def run(self, code: str) -> Output[RunResult]:
        """Runs code. The text is what it printed, then its last value or its traceback."""
        self._calls += 1
        reports = []
        is_aborted = False
        with self._user_environment():
            for step in (functools.partial(self._execute, code), _files.flush):
                try:
                    step()
                except BaseException as error:
                    is_aborted |= not _is_clean_exit(error)
                    reports.append(tracebacks.report(error, self._calls))
        if is_aborted:
            transaction.roll_back()
        captured = _capture.take()
        result = RunResult(
            success=not reports,
            stdout=captured.printed,
            value=captured.value,
            error="\n".join(report.text for report in reports) or None,
            truncated=captured.truncated or any(report.truncated for report in reports),
            new_session=self._calls == 1,
        )
        remark = ROLLED_BACK if is_aborted else None
        parts = [captured.text.removesuffix("\n"), result.error, remark]
        return Output("\n".join(filter(None, parts)) or "[No output.]", result)

    def _execute(self, code: str) -> None:
        # Text from a file that was saved on Windows may begin with a byte order mark.
        code = code.removeprefix("\ufeff")
        name = f"<call {next(_call_numbers)}>"
        variables = vars(self._module)
        # With no time of change, the entry lasts, so later tracebacks can quote this call too.
        linecache.cache[name] = (len(code), None, io.StringIO(code, None).readlines(), name)
        tree = ast.parse(code, name)
        last = tree.body[-1] if tree.body else None
        # Both parts are compiled first, so that a syntax error runs nothing.
        expression = None
        if isinstance(last, ast.Expr):
            tree.body.pop()
            expression = compile(ast.Expression(last.value), name, "eval", dont_inherit=True)
        exec(compile(tree, name, "exec", dont_inherit=True), variables)
        if expression and (value := eval(expression, variables)) is not None:
            variables["_"] = value
            _capture.add_value(repr(value))

    @contextlib.contextmanager
    def _user_environment(self) -> Iterator[None]:
        # The limit guards against slow conversions, which the call's time limit already does.
        sys.set_int_max_str_digits(0)
        # The user's modules are in the current folder, which may have changed since the last call.
        if "" not in sys.path:
            sys.path.append("")
        importlib.invalidate_caches()
        streams = sys.stdin, sys.stdout, sys.stderr
        main_module = sys.modules["__main__"]
        sys.modules["__main__"] = self._module
        sys.stdin = io.StringIO()
        sys.stdout = sys.stderr = _capture.stream()
        try:
            with _files.tracked():
                yield
        finally:
            sys.stdin, sys.stdout, sys.stderr = streams
            sys.modules["__main__"] = main_module


def _is_clean_exit(error: BaseException) -> bool:
    """A script that ends with `sys.exit(main())` has done its work."""
    return isinstance(error, SystemExit) and error.code in (None, 0)
