description: Reviews prose
instructions: Be brief.
tools: [files_read]
