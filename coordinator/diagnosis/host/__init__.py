"""Rules that compare nodes with their like."""

from coordinator.diagnosis.host import alike, common, notes

RULES = (alike.rule,)
REFINERS = (alike.weigh_sharing, common.refine)
NOTES = (notes.procd_coverage, notes.vm_coverage, notes.hardware)
