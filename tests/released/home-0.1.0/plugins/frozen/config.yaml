enabled: true
source: /example/frozen.wasm
grants:
  write:
  - '.'
  publish:
  - plugin.frozen
  subscribe:
  - plugin.frozen
  commands:
  - /bin/echo
  timers: true
  models: true
settings: {}
