format: 1
model: openai/mock
max_parallel: 3
limits:
  call_seconds: 60
files:
  hidden: ["*.sqlite"]
voice:
  language: en
