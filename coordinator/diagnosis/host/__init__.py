"""Rules that compare nodes with their like."""

from coordinator.diagnosis.host import alike, common, notes, sharing

RULES = (alike.rule,)
REFINERS = (alike.drop_repeats, sharing.refine, common.refine)
NOTES = (notes.procd_coverage, notes.vm_coverage, notes.hardware)
