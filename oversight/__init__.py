"""Review what an agent writes to its memory before it is reused."""
