source: bundled
grants:
  read: [.]
  commands:
    - git --no-pager --no-optional-locks -c core.fsmonitor= -c core.hooksPath=/dev/null
