"""From the contents of a run folder to a report. No I/O."""
