"""The TLS listener that agents dial, and the coordinator's own client of it."""
