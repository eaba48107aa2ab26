"""Builds for `plugins dev`: an interpreter that is built once, with the sources appended to it."""

import dataclasses
import hashlib
import io
import shutil
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

from builder import component, toolchain
from builder.project import Project

_SECTION_NAME = b"agentos-assets"
_MAX_INTERPRETERS = 4


def build(
    project: Project, output: Path, cache: Path, full: Callable[[Project, Path], None]
) -> None:
    """`full` makes an ordinary build."""
    if any("file:" in requirement for requirement in project.dependencies):
        # A local package changes while its requirement stays the same.
        full(project, output)
        return
    component.check_names({file.parts[0] for file in project.files})
    without_sources = dataclasses.replace(project, files=[])
    folder = toolchain.cached(
        cache / f"interpreter-{_interpreter_key(project)}",
        lambda partial: full(without_sources, partial / "base.wasm"),
    )
    folder.touch()
    by_age = sorted(cache.glob("interpreter-*"), key=lambda it: it.stat().st_mtime)
    for old in by_age[:-_MAX_INTERPRETERS]:
        shutil.rmtree(old, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=output.parent) as stage:
        built = shutil.copyfile(folder / "base.wasm", Path(stage, "plugin.wasm"))
        with built.open("ab") as file:
            file.write(_custom_section(_sources(project)))
        built.replace(output)


def _interpreter_key(project: Project) -> str:
    """Its imports are left out, since a call can import what the interpreter has not."""
    key = hashlib.sha256()
    key.update(repr((toolchain.COMPONENTIZE_PY, project.dependencies, project.is_service)).encode())
    packages = (component.SDK / name for name in component.SDK_PACKAGES)
    sources = sorted(file for package in packages for file in package.rglob("*.py"))
    for file in (component.PLUGIN_WIT, *sources):
        key.update(file.read_bytes())
    return key.hexdigest()[:16]


def _sources(project: Project) -> bytes:
    packed = io.BytesIO()
    # With no times in it, the same sources give the same file.
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(zipfile.ZipInfo(".build.json"), component.build_info(project))
        for file in project.files:
            archive.writestr(zipfile.ZipInfo(file.as_posix()), (project.folder / file).read_bytes())
    return packed.getvalue()


def _custom_section(contents: bytes) -> bytes:
    body = _leb128(len(_SECTION_NAME)) + _SECTION_NAME + contents
    return b"\0" + _leb128(len(body)) + body


def _leb128(number: int) -> bytes:
    rest, low = divmod(number, 128)
    return bytes([low | 128]) + _leb128(rest) if rest else bytes([low])
