"""Reads a project's files, and finds their mistakes before the slow part of a build."""

import ast
import os
import platform
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from builder import BuildError, sockets

_ENTRY_FILE = Path("plugin.py")
_SKIPPED = (".*", "__pycache__", "*.wasm", "test_*.py", "*_test.py", "conftest.py")
_SKIPPED_AT_TOP = ("tests", "build", "dist", "node_modules", "target", "*.egg-info")


@dataclass(frozen=True)
class Project:
    folder: Path
    # The manifest's name, version and description.
    identity: dict[str, str]
    dependencies: list[str]
    files: list[Path]
    # The libraries that it imports anywhere, even inside a function.
    imports: list[str]
    is_service: bool


def read(folder: Path) -> Project:
    identity, dependencies = _metadata(folder / "pyproject.toml")
    files = sorted(_files(folder))
    if _ENTRY_FILE not in files:
        raise BuildError(
            f"{folder} has no {_ENTRY_FILE}", "Create it, with: plugin = agentos.Plugin()"
        )
    own = {file.parts[0].removesuffix(".py") for file in files}
    imports: set[str] = set()
    is_service = False
    for file in (file for file in files if file.suffix == ".py"):
        for node in ast.walk(_parse(folder, file)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for name in _imported(node):
                    if name.partition(".")[0] not in own:
                        sockets.check_import(name, f"{file}:{node.lineno}")
                        imports.add(name)
            elif isinstance(node, ast.ClassDef):
                is_service |= any(
                    isinstance(decorator, ast.Attribute) and decorator.attr == "service"
                    for decorator in node.decorator_list
                )
    return Project(folder, identity, dependencies, files, sorted(imports), is_service)


def _metadata(file: Path) -> tuple[dict[str, str], list[str]]:
    try:
        table = tomllib.loads(file.read_text(encoding="utf-8")).get("project")
    except (OSError, ValueError) as error:
        raise BuildError(f"cannot read {file}: {error}") from error
    if not isinstance(table, dict) or not isinstance(table.get("name"), str):
        raise BuildError(f"{file} gives no name", 'Under [project], add: name = "my-plugin"')
    dependencies = table.get("dependencies", [])
    if not isinstance(dependencies, list) or not all(isinstance(it, str) for it in dependencies):
        raise BuildError(
            f"`dependencies` in {file} is not a list of text", 'Write: dependencies = ["NAME"]'
        )
    identity = {key: str(table.get(key, "")) for key in ("name", "version", "description")}
    identity["name"] = identity["name"].lower().replace("_", "-")
    return identity, dependencies


def _files(folder: Path) -> Iterator[Path]:
    """Yields the files to bundle. Data comes only from packages, so no stray key file ships."""
    for current, folders, names in os.walk(folder):
        inside = Path(current).relative_to(folder)
        skipped = _SKIPPED if inside.parts else _SKIPPED + _SKIPPED_AT_TOP
        folders[:] = [
            name
            for name in folders
            if not _matches(name, skipped) and not Path(current, name, "pyvenv.cfg").exists()
        ]
        in_package = inside.parts and (folder / inside.parts[0] / "__init__.py").exists()
        for name in names:
            if (in_package or name.endswith(".py")) and not _matches(name, skipped):
                yield inside / name


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)


def _parse(folder: Path, file: Path) -> ast.Module:
    try:
        return ast.parse((folder / file).read_bytes(), str(file))
    except SyntaxError as error:
        raise BuildError(
            f"{file}:{error.lineno or 1}: {type(error).__name__}: {error.msg}",
            (error.text or "").strip(),
            f"This is the syntax of Python {platform.python_version()}, which runs the build.",
        ) from error
    except ValueError as error:
        raise BuildError(f"{file} is not Python source: {error}") from error


def _imported(node: ast.Import | ast.ImportFrom) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if node.level or not node.module:
        return []
    # Each name may be a submodule.
    return [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
