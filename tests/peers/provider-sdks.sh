#!/bin/sh
# Installs the model providers' own Python SDKs into a virtual environment at FOLDER.
set -eu

if [ $# -ne 1 ]; then
    echo "usage: $0 FOLDER" >&2
    exit 2
fi
"$(dirname "$0")/venv.sh" "$1" anthropic==2.25.0 ollama==0.6.5 openai==3.77.0
