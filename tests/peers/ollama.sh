#!/bin/sh
# Sets up a real Ollama and two small real models for the tests. It skips whatever is already done.
#
# It leaves FOLDER/ollama/bin/ollama, the models `smol` and `minilm` in FOLDER/models (for
# OLLAMA_MODELS), and the files that they were made from in FOLDER/smollm2 and FOLDER/minilm.
set -eu

if [ $# -ne 1 ]; then
    echo "usage: $0 FOLDER" >&2
    exit 2
fi

here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1"
folder=$(cd "$1" && pwd)

"$here/install.sh" "$folder/ollama" 'ollama=*=cpu*'

# The marker is written last, so it also says that the models are whole.
recipe=$(cat "$here/ollama.sh" "$here/smol.Modelfile" | cksum)
if [ "$recipe" = "$(cat "$folder/models/recipe" 2>/dev/null)" ]; then
    exit 0
fi

tokens="special_tokens_map.json tokenizer_config.json"
# shellcheck disable=SC2086 # The names have no spaces.
"$here/download.sh" "$folder/smollm2" HuggingFaceTB/SmolLM2-135M-Instruct $tokens generation_config.json
# shellcheck disable=SC2086
"$here/download.sh" "$folder/minilm" sentence-transformers/all-MiniLM-L6-v2 $tokens modules.json \
    1_Pooling/config.json

models=$folder/models
. "$here/ollama-server.sh"
cp "$here/smol.Modelfile" "$folder/smollm2/Modelfile"
create smol smollm2

# Ollama flattens subfolders and keeps either of two files of one name. So it gets a copy with no
# subfolder, and with the kind of pooling in the main config.
flat=$folder/minilm-flat
rm -rf "$flat"
cp -R "$folder/minilm" "$flat"
rm -r "$flat/1_Pooling"
sed 's/1_Pooling/./' "$folder/minilm/modules.json" >"$flat/modules.json"
sed '1s/{/{"pooling_mode_mean_tokens": true,/' "$folder/minilm/config.json" >"$flat/config.json"
echo "FROM ." >"$flat/Modelfile"
create minilm minilm-flat
rm -r "$flat"
echo "$recipe" >"$folder/models/recipe"
