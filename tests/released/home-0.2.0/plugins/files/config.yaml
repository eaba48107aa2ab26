source: bundled
grants:
  write: [.]
