"""The rules that need one node's observations alone. No I/O."""
