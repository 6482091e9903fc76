"""The agent's side of a bank that is behind an `oversight serve`. It needs no extra."""
