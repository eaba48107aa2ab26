# shellcheck shell=sh
# Starts Ollama until the script that sources this ends, and defines `create`. That script sets
# `folder`, and `models` to the folder that Ollama keeps its models in.

fail() {
    echo "error: $1" >&2
    echo "  $2" >&2
    exit 1
}

ollama=$folder/ollama/bin/ollama
log=$folder/ollama.log

# Ollama makes a key in HOME, which should not be the person's own.
export HOME="$folder" OLLAMA_MODELS="$models" OLLAMA_NO_CLOUD=1
: >"$log"
OLLAMA_HOST=127.0.0.1:0 "$ollama" serve >>"$log" 2>&1 &
server=$!
trap 'kill "$server" 2>/dev/null && wait "$server" || true' EXIT
trap 'exit 1' HUP INT TERM

address=
seconds=0
while [ -z "$address" ]; do
    if ! kill -0 "$server" 2>/dev/null || [ "$seconds" -ge 60 ]; then
        fail "Ollama did not start" "See $log"
    fi
    sleep 1
    seconds=$((seconds + 1))
    address=$(sed -n 's/.*Listening on \(127\.0\.0\.1:[0-9]*\).*/\1/p' "$log")
done

# Usage: create NAME SUBFOLDER [OPTION...]
create() {
    name=$1 source=$2
    shift 2
    (cd "$folder/$source" && OLLAMA_HOST=$address "$ollama" create "$name" "$@" >>"$log" 2>&1) ||
        fail "Ollama could not create the model $name" "See $log"
}
