"""Tests the build driver, with the real pip and componentize-py."""

import os
import runpy
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

from builder import BuildError, project, toolchain

DRIVER = Path(__file__).parent.parent / "build.py"
EMPTY = "import agentos\nplugin = agentos.Plugin()\n"


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return os.environ.get("AGENTOS_TEST_TOOLCHAINS") or tmp_path_factory.mktemp("toolchains")


def write(folder, files, dependencies=()):
    metadata = f'[project]\nname = "My_Demo"\ndependencies = {list(dependencies)}\n'
    for name, text in ({"pyproject.toml": metadata} | files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.fixture
def build(tmp_path, cache):
    def build(source, dependencies=()):
        write(tmp_path, {"plugin.py": source}, dependencies)
        command = [sys.executable, DRIVER, tmp_path, tmp_path / "out.wasm", cache]
        return subprocess.run(command, capture_output=True, text=True)

    return build


def failure(result):
    assert (result.returncode, result.stdout) == (1, "")
    assert "Traceback" not in result.stderr
    return result.stderr


def wheel(folder, name, tag="py3-none-any", requires=""):
    file = folder / f"{name}-1.0-{tag}.whl"
    with zipfile.ZipFile(file, "w") as archive:
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n{requires}"
        archive.writestr(f"{name}-1.0.dist-info/METADATA", metadata)
        archive.writestr(f"{name}-1.0.dist-info/WHEEL", f"Wheel-Version: 1.0\nTag: {tag}\n")
        archive.writestr(f"{name}-1.0.dist-info/RECORD", "")
    return f"{name} @ {file.as_uri()}"


def test_pure_dependency_runs_in_the_component(build, tmp_path):
    # Top-level code runs inside WebAssembly, and the build shows what it prints.
    source = f"{EMPTY}import sys, inflection\nprint(sys.platform, inflection.pluralize('mouse'))\n"
    result = build(source, ["inflection==0.5.1"])
    assert result.returncode == 0, result.stderr
    assert "wasi mice\n" in result.stderr
    assert (tmp_path / "out.wasm").read_bytes().startswith(b"\0asm\x0d")
    assert sorted(os.listdir(tmp_path)) == ["out.wasm", "plugin.py", "pyproject.toml"]


def test_undeclared_package_fails_at_its_line_and_keeps_the_old_build(build, tmp_path):
    (tmp_path / "out.wasm").write_text("old")
    # It is installed beside the Python that runs the build, and must not leak in.
    assert failure(build(f"{EMPTY}import pytest\n")).endswith(
        "error: ModuleNotFoundError: No module named 'pytest'\n"
        "  at plugin.py:3 in <module>\n"
        "  If it is a package, add it to `dependencies` in pyproject.toml.\n"
    )
    assert (tmp_path / "out.wasm").read_text() == "old"


def test_syntax_error_names_its_line(build):
    assert failure(build(f"{EMPTY}def broken(:\n")).startswith("error: plugin.py:3: SyntaxError")


@pytest.mark.parametrize(
    ("source", "dependencies", "cause"),
    [
        ("", ["Requests>=2"], "error: requests needs sockets"),
        ("def tool():\n    import requests", [], "plugin.py:2: requests needs sockets"),
        ("from urllib import request", [], "plugin.py:1: urllib.request needs sockets"),
    ],
)
def test_socket_library_names_the_alternative(build, source, dependencies, cause):
    message = failure(build(source, dependencies))
    assert cause in message
    assert "Use agentos.http instead" in message


def test_socket_library_is_found_among_indirect_dependencies(build, tmp_path):
    client = wheel(tmp_path, "client", requires="Requires-Dist: urllib3\n")
    message = failure(build(EMPTY, [client]))
    assert "urllib3 needs sockets, and a plugin has none\n  It comes with client" in message


def test_native_wheel_names_the_alternative(build):
    message = failure(build(EMPTY, ["orjson"]))
    assert "has native code" in message
    assert "Use a pure-Python package" in message


def test_only_code_and_package_data_are_bundled(tmp_path):
    bundled = ["plugin.py", "words/__init__.py", "words/lists/stop.txt"]
    others = ["keys.json", "words/.env", "tests/helper.py", "env/pyvenv.cfg", "env/lib/a.py"]
    write(tmp_path, dict.fromkeys(bundled + others, ""))
    found = project.read(tmp_path)
    assert (found.identity["name"], found.files) == ("my-demo", list(map(Path, bundled)))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "has no plugin.py"),
        ({"pyproject.toml": "[project"}, "cannot read"),
        ({"pyproject.toml": ""}, "gives no name"),
        ({"pyproject.toml": "[project]\nname='a'\ndependencies='b'"}, "not a list"),
    ],
)
def test_broken_project_says_what_is_wrong(tmp_path, files, cause):
    write(tmp_path, files)
    with pytest.raises(BuildError, match=cause):
        project.read(tmp_path)


def test_interrupted_install_leaves_nothing(tmp_path):
    def interrupted(folder):
        folder.mkdir()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        toolchain.cached(tmp_path / "tool", interrupted)
    assert os.listdir(tmp_path) == []


def test_install_that_loses_a_race_uses_the_winner(tmp_path):
    def slow(folder):
        write(folder, {"loser": ""})
        toolchain.cached(tmp_path / "tool", lambda other: write(other, {"winner": ""}))

    assert (toolchain.cached(tmp_path / "tool", slow) / "winner").exists()
    assert os.listdir(tmp_path) == ["tool"]


def test_missing_pip_and_venv_get_the_install_command(tmp_path):
    venv.create(tmp_path / "bare")
    write(tmp_path, {"plugin.py": EMPTY, "broken/venv.py": "raise SystemExit(1)"})
    result = subprocess.run(
        [tmp_path / "bare/bin/python", DRIVER, tmp_path, tmp_path / "out.wasm", tmp_path / "cache"],
        env=os.environ | {"PYTHONPATH": str(tmp_path / "broken")},
        capture_output=True,
        text=True,
    )
    assert "neither pip nor a working venv\n  To install pip: " in failure(result)


def test_old_python_gets_the_install_command(monkeypatch):
    main = runpy.run_path(str(DRIVER))["main"]
    with monkeypatch.context() as patch, pytest.raises(SystemExit) as caught:
        patch.setattr(sys, "version_info", (3, 9))
        patch.setenv("PATH", "")
        main()
    assert "need Python 3.11 or later" in str(caught.value)
    assert "To install it: " in str(caught.value)
