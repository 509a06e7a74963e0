"""IBM Spectrum LSF, and its free relative volclava."""
