"""Tests the REPL under ordinary Python. tests/e2e/bundled/python.rs covers the sandbox."""

import re
import sys
from dataclasses import replace

import pytest

from agentos._dispatch import Dispatcher
from agentos.testing import Host
from agentos_repl.session import ROLLED_BACK, RunResult
from plugin import MAX_SESSIONS, NEW_SESSION, Interpreter, plugin


@pytest.fixture
def interpreter(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return Interpreter()


@pytest.fixture
def run(interpreter):
    return lambda code: interpreter.run(code).text


def test_plugin_asks_only_to_write_files_and_call_tools():
    asked = Dispatcher(plugin).manifest()["capabilities"]
    wanted = {name: value for name, value in asked.items() if value}
    assert wanted == {"files": "write", "calls": ["*"]}


def test_tools_are_called_by_attribute_or_by_name(run):
    with Host() as host:
        host.queue_tool_result("one", {"n": 1})
        host.queue_tool_result("two")
        assert run("tools.a_b(path='x').data['n'], tools.call('c_d-e', {'from': 2}).text") == (
            "(1, 'two')"
        )
    assert host.calls == [("a_b", {"path": "x"}), ("c_d-e", {"from": 2})]


@pytest.mark.parametrize(
    ("code", "result"),
    [
        ("", "[No output.]"),
        ("x = 1", "[No output.]"),
        ("1\n'é'", "'é'"),
        ("0", "0"),
        ("print('a')", "a"),
        ("print('a', end='')\n2", "a\n2"),
        ("if True:\r\n    x = 3\r\nx\r\n", "3"),
        ("\ufeff1 + 1", "2"),
        ("import sys\nprint(1, file=sys.stderr)\nsys.stdout.buffer.write(b'2\\xff')", "1\n2�\n2"),
        ("print('\\ud800')", "\\ud800"),
        ("len(str(10**5000))", "5001"),
        ("import pickle\nclass A: pass\ntype(pickle.loads(pickle.dumps(A()))) is A", "True"),
        ("class A:\n    read = open\nA().read('a', 'w').name", "'a'"),
    ],
)
def test_result_is_the_output_and_the_last_value(run, code, result):
    assert run(code) == result


EMPTY_RESULT = RunResult(
    success=True, stdout="", value=None, error=None, truncated=False, new_session=False
)


def test_data_has_the_output_and_the_value_apart(interpreter: Interpreter) -> None:
    codes = ["x = 'é'", "print('a', end='')\nx", "import sys\nprint(1, file=sys.stderr)"]
    assert [interpreter.run(code).data for code in codes] == [
        replace(EMPTY_RESULT, new_session=True),
        replace(EMPTY_RESULT, stdout="a", value="'é'"),
        replace(EMPTY_RESULT, stdout="1\n"),
    ]


def test_data_of_an_exception_has_the_traceback_of_the_text(interpreter: Interpreter) -> None:
    result = interpreter.run("print('a')\n1 / 0")
    error = result.text.removeprefix("a\n").removesuffix(f"\n{ROLLED_BACK}")
    assert error.endswith("ZeroDivisionError: division by zero")
    assert result.data == replace(
        EMPTY_RESULT, success=False, stdout="a\n", error=error, new_session=True
    )


@pytest.mark.parametrize(
    ("code", "truncated"),
    [
        ("print('x' * 11_999)", False),
        ("print('x' * 12_000)", True),
        ("'x' * 10**6", True),
        ("raise ValueError('x' * 10**6)", True),
    ],
)
def test_cut_result_is_marked(interpreter: Interpreter, code: str, truncated: bool) -> None:
    data = interpreter.run(code).data
    assert data.truncated is truncated
    assert len(repr(data)) < 13_000


def test_manifest_declares_every_field_of_the_data() -> None:
    output = Dispatcher(plugin).manifest()["tools"][0]["output"]
    assert {name: field["type"] for name, field in output["properties"].items()} == {
        "success": "boolean",
        "stdout": "string",
        "value": ["string", "null"],
        "error": ["string", "null"],
        "truncated": "boolean",
        "new_session": "boolean",
    }


def test_variables_and_the_last_value_persist(run):
    run("x = 6\ndef times(y): return x * y")
    assert [run("times(7)"), run("_ + 1")] == ["42", "43"]


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("x = 2\n1 +", "SyntaxError"),
        ("x = 2\n(yield)", "SyntaxError"),
        ("\0", "null bytes"),
        ("exit(3)", "SystemExit: 3"),
        ("raise KeyboardInterrupt", "KeyboardInterrupt"),
        ("input()", "Put the value in the code"),
        ("import absent_package", "Packages cannot be installed"),
        ("absent", "This session began 1 call ago"),
        ("def f(): f()\nf()", "RecursionError"),
        ("class A:\n    def __repr__(self): return 1\nA()", "TypeError"),
        ("raise SyntaxError('odd', ('file', 'a', 'b', 3))", "SyntaxError"),
    ],
)
def test_exception_is_a_result_and_keeps_the_variables(run, code, shown):
    run("x = 1")
    result = run(code)
    assert shown in result and result.endswith(ROLLED_BACK)
    assert run("x") == "1"


def test_traceback_has_only_the_users_lines_through_a_chain(run):
    run("import json\ndef parse():\n    return json.loads('')")
    result = run("print('first')\ntry: parse()\nexcept Exception as e: raise OSError from e")
    assert result.startswith("first\nTraceback")
    assert re.findall(r'File "(<call|.*?")', result) == ["<call"] * 3
    assert "return json.loads('')" in result


def test_long_output_keeps_its_ends_and_the_traceback(run):
    result = run("print('start', 'é' * 10**6, 'end')\nraise ValueError('x' * 10**6)")
    assert len(result.encode()) < 17_000 and "�" not in result
    assert re.match(r"start é+\n\[1,988,011 bytes left out.*\né+ end\nTraceback", result)
    assert run("1") == "1"


def test_file_left_open_is_flushed_by_the_call_that_wrote(run, tmp_path):
    run("import csv, pathlib\nrows = csv.writer(pathlib.Path('a').open('w'))")
    run("rows.writerow([1, 2])\n1 / 0")
    assert (tmp_path / "a").read_text() == "1,2\n"


@pytest.mark.parametrize("harm", ["sys.stdout.close()", "sys.stdout.detach()", "sys.stdout = None"])
def test_harm_to_the_output_ends_with_its_call(run, harm):
    run(f"import sys\n{harm}")
    assert run("print(1)") == "1"


def test_stream_kept_from_an_earlier_call_still_shows(run):
    run("import sys\nkept = sys.stderr")
    assert run("print(1, file=kept)") == "1"


def test_each_thread_has_its_own_variables_and_is_told_of_a_new_session(run):
    def run_in(thread, code):
        with Host(context={"thread": str(thread)}):
            return run(code)

    for thread in range(MAX_SESSIONS):
        assert run_in(thread, f"x = {thread}\nx") == f"{NEW_SESSION}\n{thread}"
    assert run_in(0, "x") == "0"
    run_in("one too many", "")
    assert run_in(0, "x") == "0"
    assert run_in(1, "x").startswith(f"{NEW_SESSION}\nTraceback")
