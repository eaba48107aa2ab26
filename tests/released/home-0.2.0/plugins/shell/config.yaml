source: bundled
# The most that a call's timeout_seconds can ask for.
call_seconds: 3600
grants:
  # What confined commands can change and read, besides the system and the toolchains.
  write: [.]
  # read: [~/data]
  # net: [pypi.org, files.pythonhosted.org]
  # You are asked about each new host, and each command that is to run outside, and not about the tool.
  approved: [run]
  asking: true
  # Commands that start with these words always run outside, unasked.
  # commands: [docker compose]
