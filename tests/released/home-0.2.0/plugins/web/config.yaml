source: bundled
grants:
  # You are asked about each new host.
  asking: true
  # These are reached unasked.
  # net: [docs.rs, "*.wikipedia.org"]

# web_search needs one of these.
# settings:
#   searxng: http://localhost:8888
#   brave: true  # and run: agentos secrets set BRAVE_API_KEY --plugin web
