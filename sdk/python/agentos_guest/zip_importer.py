"""Imports from memory, since a call's file system is the user's and holds no Python library."""

import io
import marshal
import os
import sys
import warnings
import zipfile
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import decode_source
from types import CodeType, ModuleType

STANDARD_LIBRARY = "/python/"
# They need a screen, a terminal or a process, or serve only to install Python.
_EXCLUDED_NAMES = {
    *("__pycache__", "_pyrepl", "curses", "ensurepip", "idlelib", "pydoc_data", "site-packages"),
    *("tkinter", "turtle.py", "turtledemo", "venv"),
}


class ZipImporter:
    """A finder and loader for zips of the files that the build saw under `root`."""

    def __init__(self, file: str, root: str, suffix: str) -> None:
        self._root = root
        self._suffix = suffix
        self._zips: dict[str, zipfile.ZipFile] = {}
        self._modules: dict[str, str] = {}
        self._packages: dict[str, zipfile.ZipFile] = {}
        with open(file, "rb") as stream:
            self.add(zipfile.ZipFile(io.BytesIO(stream.read())))

    def add(self, archive: zipfile.ZipFile) -> None:
        for path in archive.namelist():
            self._zips[path] = archive
            if path.endswith(self._suffix):
                parts = path.removesuffix(self._suffix).split("/")
                self._modules[".".join(parts).removesuffix(".__init__")] = path
                self._packages |= {".".join(parts[:end]): archive for end in range(1, len(parts))}

    def adopt_loaded_modules(self) -> None:
        """Makes what the build imported from disk find its source and data here."""
        for name, module in list(sys.modules.items()):
            spec = getattr(module, "__spec__", None) if name in self._modules else None
            if spec and isinstance(spec.loader, SourceFileLoader):
                spec.loader = module.__loader__ = self  # type: ignore[assignment]

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self._modules and name not in self._packages:
            return None
        spec = ModuleSpec(name, self)  # type: ignore[arg-type]
        if name in self._packages:
            spec.submodule_search_locations = [self._root + name.replace(".", "/")]
        if name in self._modules:
            spec.origin = self._root + self._modules[name].removesuffix(self._suffix) + ".py"
            spec.has_location = True
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        """Returns None, which asks for an ordinary module."""

    def exec_module(self, module: ModuleType) -> None:
        path = self._modules.get(module.__name__)
        if path is not None:
            exec(self._code(path), module.__dict__)

    def get_source(self, name: str) -> str | None:
        path = self._modules.get(name, "")
        return decode_source(self.get_data(path)) if path.endswith(".py") else None

    def get_data(self, path: str) -> bytes:
        name = path.removeprefix(self._root)
        if name not in self._zips:
            raise FileNotFoundError(f"{path} is not bundled with the plugin")
        return self._zips[name].read(name)

    def get_resource_reader(self, name: str) -> "_ResourceReader":
        package = name if name in self._packages else name.rpartition(".")[0]
        archive = self._packages.get(package) or self._zips[self._modules[name]]
        return _ResourceReader(zipfile.Path(archive, package and package.replace(".", "/") + "/"))

    def _code(self, path: str) -> CodeType:
        content = self.get_data(path)
        if path.endswith(".py"):
            return compile(content, self._root + path, "exec", dont_inherit=True)
        code: CodeType = marshal.loads(content)
        return code


class _ResourceReader:
    def __init__(self, folder: zipfile.Path) -> None:
        self._folder = folder

    def files(self) -> zipfile.Path:
        return self._folder


def compile_standard_library(file: str) -> None:
    """Zips the library's bytecode, which only this interpreter can make. The driver caches it."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for folder, folders, names in os.walk(STANDARD_LIBRARY):
            folders[:] = [
                name for name in folders if name not in _EXCLUDED_NAMES and "-" not in name
            ]
            for name in names:
                if name.endswith(".py") and name not in _EXCLUDED_NAMES:
                    path = os.path.join(folder, name)
                    with open(path, "rb") as source:
                        code = compile(source.read(), path, "exec", dont_inherit=True)
                    archive.writestr(path.removeprefix(STANDARD_LIBRARY) + "c", marshal.dumps(code))
