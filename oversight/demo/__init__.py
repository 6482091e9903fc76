"""`oversight demo`: a sample agent and a throw-away store."""
