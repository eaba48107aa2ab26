#!/bin/sh
# Installs Python packages into a virtual environment at FOLDER, unless it has just those.
set -eu

if [ $# -lt 2 ]; then
    echo "usage: $0 FOLDER PACKAGE..." >&2
    exit 2
fi
folder=$1
shift
# The marker is written last, so an interrupted install is done again.
[ "$(cat "$folder/installed" 2>/dev/null)" != "$* $(python3 -V)" ] || exit 0
python3 -m venv --clear "$folder"
"$folder/bin/python" -m pip install --quiet --disable-pip-version-check "$@"
echo "$* $(python3 -V)" >"$folder/installed"
