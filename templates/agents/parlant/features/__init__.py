"""Each folder here adds to the agent through its `add_to`. Deleting the folder removes it."""
