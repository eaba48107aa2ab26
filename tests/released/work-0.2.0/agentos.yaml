agents:
  triage:
    instructions: Sort the new tickets.
