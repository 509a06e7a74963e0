"""Errors that are the user's to mend."""


class BadInput(Exception):
    """Shown as one line, with exit code 2. The message names the offending value."""
