#!/bin/sh
# Installs the model providers' own Python SDKs into a virtual environment at FOLDER.
set -eu

if [ $# -ne 1 ]; then
    echo "usage: $0 FOLDER" >&2
    exit 2
fi
packages="anthropic==2.25.0 ollama==0.6.5 openai==3.77.0"
# The marker is written last, so an interrupted install is done again.
[ "$(cat "$1/installed" 2>/dev/null)" != "$packages $(python3 -V)" ] || exit 0
python3 -m venv --clear "$1"
# shellcheck disable=SC2086 # One word for each package.
"$1/bin/python" -m pip install --quiet --disable-pip-version-check $packages
echo "$packages $(python3 -V)" >"$1/installed"
