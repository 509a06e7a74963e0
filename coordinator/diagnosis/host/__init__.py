"""Rules that compare nodes with similar nodes."""

from coordinator.diagnosis.host import common_traits, lost_mounts, outliers, tmpdir

RULES = {"system": [outliers.rule]}
REFINERS = (outliers.drop_repeats, lost_mounts.refine, common_traits.refine, tmpdir.refine)
NOTES = (outliers.hardware,)
