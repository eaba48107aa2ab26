# The version of this home's file formats. Leave it as it is.
format: 1

# Everything below is optional, and shows an example or the default.

# The model for agents that name none.
# model: ollama/qwen3

# The model that finishes a turn when that one cannot be reached.
# fallback_model: local/qwen3-4b

# The model for plugins that ask for embeddings, or none. The default is used once it is downloaded.
# embedding_model: local/all-minilm

# Files of your own for the embedded engine, as local/NAME.
# local_models:
#   coder: ~/models/coder.gguf

# Settings for the built-in providers, and any other server with OpenAI's or Anthropic's API.
# providers:
#   ollama:
#     context_tokens: 32768
#   work:
#     base_url: https://models.example.com/v1
#     key_variable: WORK_API_KEY
#     context_tokens: 128000

# A program and its arguments, in place of a desktop notification. It gets the text as one more.
# notify_command: [ntfy, publish, my-topic]

# MCP servers, whose tools agents may use. Those in `safe` run unasked and in parallel.
# mcpServers:
#   time:
#     command: uvx
#     args: [mcp-server-time]
#     safe: ["*"]

# For `chat --voice` and `voice`.
# voice:
#   transcription_model: local/whisper-base
#   language: en
#   trust_strangers: false
#   speak_command: [piper, --model, ~/voices/en_US-john-medium.onnx, --output_file]

# Commands that refuse to run.
# disabled_commands: [serve, plugins install]

# max_parallel: 8

# limits:
#   call_seconds: 30
#   memory_mib: 512
#   handles: 512
#   output_kib: 4096
#   http_mib: 32
#   staged_mib: 1024
#   undo_mib: 256
#   undo_output_mib: 2048
#   command_disk_mib: 32768
#   command_processes: 4096
#   data_mib: 1024
#   cache_mib: 1024
#   compile_seconds: 300

# More environment variables for confined commands, which get only those of known names.
# commands:
#   environment: [DATABASE_URL, "MYAPP_*"]

# More names to keep from every tool, as in .gitignore. One that starts with "!" makes an exception.
# files:
#   hidden: ["*.sqlite", "!.env.test"]
#   read_only: [Cargo.lock]
