"""Converts files in the current folder with LibreOffice."""

import subprocess
import tempfile
from pathlib import Path

# Each sheet as UTF-8, with quotes around text only, and with each value as the cell shows it.
TYPED_CSV = "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,true,true,true,false,false,-1"

profile = tempfile.TemporaryDirectory()


def convert(target: str, folder: str, *files: str) -> None:
    command = ["soffice", f"-env:UserInstallation={Path(profile.name).as_uri()}", "--headless"]
    command += ["--convert-to", target, "--outdir", folder, *files]
    subprocess.run(command, check=True, capture_output=True, timeout=300)


def reopen() -> None:
    """Saves what AgentOS wrote in forms that a test can read."""
    convert(TYPED_CSV, "reopened", "written.xlsx")
    convert("txt:Text (encoded):UTF8", "reopened", "written.docx")
