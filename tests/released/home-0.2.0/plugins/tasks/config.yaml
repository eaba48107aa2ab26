source: bundled

# Time for a slow local model to extract tasks. Reminders and the tools wait while it does.
call_seconds: 90

grants:
  timers: true
  models: true
  publish: [plugin.notice, plugin.task_created, plugin.agent_requested]
  subscribe: [agent.response_generated, service.started]

# settings:
#   extract: false  # do not draw tasks from what you say
