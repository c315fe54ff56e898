"""Each folder here adds its `FEATURE` to the agent. Deleting the folder removes it."""
