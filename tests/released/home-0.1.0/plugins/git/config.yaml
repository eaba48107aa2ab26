source: bundled
grants:
  # It reads no file, but learns from this which names are hidden.
  read: [.]
  approved: [status, diff, log]
  commands:
    - git --no-pager --no-optional-locks -c core.fsmonitor= -c core.hooksPath=/dev/null
