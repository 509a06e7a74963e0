"""Reports for other eyes and other days: redacted for the public, and compared with an earlier run."""
