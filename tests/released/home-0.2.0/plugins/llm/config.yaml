source: bundled
# A local model may take minutes to load and answer.
call_seconds: 600
grants:
  models: true
