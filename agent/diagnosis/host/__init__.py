"""Rules about the node itself."""

RULES = ()
