"""The agent's side over HTTP. `tokens` and `idempotency` need no extra; the rest needs `server`."""
