format: 1
model: scripted/mock
embedding_model: none
providers:
  scripted: {api: openai, base_url: "http://127.0.0.1:47998/v1"}
