source: bundled
# The most that a call's timeout_seconds can ask for.
call_seconds: 3600
grants:
  # You are asked about each command rather than about the tool.
  approved: [run]
  asking: true
  # Commands that start with these words run unasked.
  # commands: [cargo test, npm test]
