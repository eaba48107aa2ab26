"""The command line."""

import functools
import signal
import sys
import tempfile
from pathlib import Path

from builder import BuildError, component, dependencies, project, quick, toolchain


def main(arguments: list[str]) -> None:
    paths = [Path(argument).absolute() for argument in arguments if argument != "--quick"]
    if len(paths) != 3:
        print("usage: python3 build.py PROJECT OUT.wasm TOOLCHAIN_CACHE [--quick]", file=sys.stderr)
        sys.exit(2)
    # So that a stopped build still ends its children and removes its temporary folders.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder, output, cache = paths
    try:
        plugin = project.read(folder)
        if "--quick" in arguments:
            quick.build(plugin, output, cache, functools.partial(_build, cache))
        else:
            _build(cache, plugin, output)
    except (BuildError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("error: the build was interrupted")


def _build(cache: Path, plugin: project.Project, output: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="agentos-build-") as stage:
        code = Path(stage, "code")
        dependencies.bundle(plugin, code, cache)
        component.build(plugin, code, toolchain.install(cache), output)
