#!/bin/sh
# Leaves FOLDER/smollm2-1.7b.gguf: SmolLM2-1.7B-Instruct at 4 bits (Q4_K_M), as Ollama makes it.
# The download is 3.4 GB, so only the benchmarks use it.
set -eu

if [ $# -ne 1 ]; then
    echo "usage: $0 FOLDER" >&2
    exit 2
fi

here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1"
folder=$(cd "$1" && pwd)
[ ! -e "$folder/smollm2-1.7b.gguf" ] || exit 0

"$here/install.sh" "$folder/ollama" 'ollama=*=cpu*'
"$here/download.sh" "$folder/smollm2-1.7b" HuggingFaceTB/SmolLM2-1.7B-Instruct \
    special_tokens_map.json tokenizer_config.json generation_config.json
echo "FROM ." >"$folder/smollm2-1.7b/Modelfile"

models=$folder/smollm2-1.7b-ollama
. "$here/ollama-server.sh"
create laptop smollm2-1.7b --quantize q4_K_M
blob=$(OLLAMA_HOST=$address "$ollama" show laptop --modelfile | sed -n 's/^FROM //p')
mv "$blob" "$folder/smollm2-1.7b.gguf"
rm -r "$models" "$folder/smollm2-1.7b"
