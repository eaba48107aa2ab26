"""Archives from Python's own modules: good ones, and ones that must be refused."""

import io
import tarfile
import zipfile
from pathlib import Path

import docx


def write(name: str, files: dict[str, bytes]) -> None:
    with zipfile.ZipFile(f"{name}.zip", "w") as archive:
        for path, contents in files.items():
            entry = zipfile.ZipInfo(path, (2020, 1, 2, 3, 4, 6))
            entry.external_attr = (0o755 if path.endswith(".sh") else 0o644) << 16
            archive.writestr(entry, contents, zipfile.ZIP_DEFLATED)
    with tarfile.open(f"{name}.tar.gz", "w:gz") as archive:
        for path, contents in files.items():
            entry = tarfile.TarInfo(path)
            entry.size = len(contents)
            entry.mtime = 1577934246
            entry.mode = 0o755 if path.endswith(".sh") else 0o644
            archive.addfile(entry, io.BytesIO(contents))


def make() -> None:
    document = docx.Document()
    document.add_paragraph("The needle in a letter")
    letter = io.BytesIO()
    document.save(letter)
    files = {"été/notes.txt": b"hay\nneedle\n", "run.sh": b"true\n", "a.docx": letter.getvalue()}
    write("good", files)
    write("project", {".env": b"KEY=1", ".git/hooks/pre-commit": b"true", "main.py": b""})
    write("bomb", {"zeros": bytes(100 << 20)})
    write("escape", {"fine.txt": b"fine", "a/../../escaped.txt": b"out"})
    write("absolute", {"/escaped.txt": b"out"})
    for extension in ["zip", "tar.gz"]:
        whole = Path(f"good.{extension}").read_bytes()
        Path(f"cut.{extension}").write_bytes(whole[: len(whole) // 2])

    # Python cannot encrypt, and the flag in the directory is what says that an entry is encrypted.
    locked = bytearray(Path("escape.zip").read_bytes())
    locked[locked.index(b"PK\x01\x02") + 8] |= 1
    Path("locked.zip").write_bytes(locked)

    with zipfile.ZipFile(letter) as source, zipfile.ZipFile("bomb.docx", "w") as bomb:
        for name in source.namelist():
            padding = b" " * (100 << 20) if name == "word/document.xml" else b""
            bomb.writestr(name, source.read(name) + padding, zipfile.ZIP_DEFLATED)
