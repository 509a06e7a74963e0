"""Rules that compare nodes with their like."""

RULES = ()
REFINERS = ()
NOTES = ()
