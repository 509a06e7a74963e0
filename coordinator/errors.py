"""Errors that are the user's to mend."""


class BadInput(Exception):
    """Shown as one line, with exit code 2. The message names the offending value."""


class StorageFailed(BadInput):
    """The run folder cannot be written: a full disk, or a spent quota."""
