"""Rules that compare the paths of many nodes."""

from coordinator.diagnosis.network import login

RULES = (login.own_name,)
REFINERS = ()
NOTES = ()
