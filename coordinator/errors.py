"""Errors that the user can fix."""


class BadInput(Exception):
    """Shown as one line, with exit code 2. The message names the offending value."""


class StorageFailed(BadInput):
    """The run folder cannot be written: a full disk, or an exceeded quota."""
