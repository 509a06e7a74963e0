"""The run folder, which is the only state: its records, its journals, and who owns it."""
