"""Readers of what takes more than one message to understand. Each is a function of one page."""
