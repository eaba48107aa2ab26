#!/bin/sh
# Downloads files of a Hugging Face repository into FOLDER, unless they are there already.
set -eu

folder=$1 repository=$2 hub=${HF_ENDPOINT:-https://huggingface.co}
shift 2
for file in config.json model.safetensors tokenizer.json "$@"; do
    [ ! -e "$folder/$file" ] || continue
    if ! curl --fail --silent --show-error --location --retry 3 --create-dirs \
        --output "$folder/$file.partial" "${hub%/}/$repository/resolve/main/$file"; then
        echo "error: cannot download $repository/$file" >&2
        echo "  Check the network, or set HF_ENDPOINT to a mirror." >&2
        exit 1
    fi
    mv "$folder/$file.partial" "$folder/$file"
done
