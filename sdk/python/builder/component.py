"""Runs componentize-py on a staged copy, since it writes beside whatever it imports."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Collection
from pathlib import Path

from builder import BuildError
from builder.project import Project

SDK = Path(__file__).absolute().parent.parent
PLUGIN_WIT = SDK.parent.parent / "wit" / "plugin.wit"
SDK_PACKAGES = ("agentos", "agentos_guest")
# Change the number when `agentos_guest.zip_importer` changes what it puts in.
_CACHED_LIBRARY = "library-1.zip"


def build_info(project: Project) -> str:
    """Returns what `agentos_guest.snapshot` needs to know of the project."""
    info = {key: getattr(project, key) for key in ("identity", "imports", "is_service")}
    return json.dumps(info | {"has_plugin": bool(project.files)})


def check_names(names: Collection[str]) -> None:
    for package in SDK_PACKAGES:
        if package in names:
            raise BuildError(
                f"a folder or dependency called {package} would hide the SDK",
                "Rename or remove it. The build adds the SDK by itself.",
            )


def build(project: Project, code: Path, toolchain: Path, output: Path) -> None:
    """Builds the component. `code` holds the dependencies, and its parent is free for staging."""
    stage = code.parent
    shared = stage / "shared"
    shared.mkdir()
    _stage_code(project, code, shared / "code.zip")
    (shared / "build.json").write_text(build_info(project))
    library = shared / "library.zip"
    cached_library = toolchain / _CACHED_LIBRARY
    if cached_library.exists():
        shutil.copyfile(cached_library, library)

    result = _componentize(project, toolchain, stage)

    if library.exists() and not cached_library.exists():
        _copy_atomically(library, cached_library)
    sys.stderr.write(_read_if_present(shared / "printed.txt"))
    if result.returncode:
        if reported := _read_if_present(shared / "error.txt"):
            raise BuildError(reported)
        raise BuildError("componentize-py failed", result.stderr)
    _copy_atomically(stage / "plugin.wasm", output)


def _stage_code(project: Project, code: Path, archive: Path) -> None:
    for file in project.files:
        (code / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(project.folder / file, code / file)
    check_names(os.listdir(code))
    for package in SDK_PACKAGES:
        shutil.copytree(SDK / package, code / package, ignore=shutil.ignore_patterns("*.pyc"))
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as packed:
        for file in sorted(code.rglob("*")):
            packed.write(file, file.relative_to(code))


def _componentize(
    project: Project, toolchain: Path, stage: Path
) -> subprocess.CompletedProcess[str]:
    # Without an empty environment to look in, it bundles from whatever this machine has installed.
    (stage / "empty" / "lib" / "site-packages").mkdir(parents=True)
    environment = {
        "VIRTUAL_ENV": str(stage / "empty"),
        "PYTHONPATH": str(toolchain),
        "RUST_BACKTRACE": "0",
    }
    world = "service" if project.is_service else "function"
    command = [
        *(sys.executable, str(toolchain / "bin" / "componentize-py"), "--quiet"),
        *("--wit-path", str(PLUGIN_WIT)),
        *("--wit-path", str(SDK / "wit" / "wasi.wit"), "--world", f"agentos:python/{world}"),
        *("--import-interface-name", "agentos:plugin/types@1.0.0=plugin_types"),
        *("--import-interface-name", "wasi:http/types@0.2.9=http_types"),
        *("componentize", "agentos_guest.entry", "--output", "plugin.wasm"),
        # In the order of the mounts that `agentos_guest` names.
        *("--python-path", "code", "--python-path", "shared"),
    ]
    return subprocess.run(
        command,
        cwd=stage,
        env=os.environ | environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )


def _read_if_present(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="replace") if file.exists() else ""


def _copy_atomically(source: Path, target: Path) -> None:
    """Copies a file so that a reader sees the old target or the new one, never a part."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as folder:
        shutil.copyfile(source, Path(folder, "file")).replace(target)
