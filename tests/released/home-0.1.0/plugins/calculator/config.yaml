source: bundled
