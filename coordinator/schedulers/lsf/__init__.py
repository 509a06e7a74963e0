"""IBM Spectrum LSF, and its free relatives OpenLava and volclava."""
