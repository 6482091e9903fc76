"""The rules of the gate: what a write becomes, what a decision does, and what may be served."""
