source: bundled
grants:
  knowledge: true
  read: [.]
  models: true
  timers: true
  publish: [plugin.knowledge_updated, plugin.notice]
  subscribe: [workspace.message_received, agent.response_generated]

# settings:
#   extract: true        # draw facts and journal notes from what you say
#   context_tokens: 800  # the most of your notes that goes with each message
#   language: english    # how words in the Latin script are stemmed
#   min_similarity: 0.3  # with an embedding model, how near in meaning a match must be
