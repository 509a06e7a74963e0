"""Rules that compare nodes with similar nodes."""

from coordinator.diagnosis.host import common_traits, lost_mounts, notes, outliers, tmpdir

RULES = (outliers.rule,)
REFINERS = (outliers.drop_repeats, lost_mounts.refine, common_traits.refine, tmpdir.refine)
NOTES = (notes.procd_coverage, notes.vm_coverage, notes.hardware)
