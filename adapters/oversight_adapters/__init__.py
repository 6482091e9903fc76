"""One module for each memory system that Oversight can gate."""
