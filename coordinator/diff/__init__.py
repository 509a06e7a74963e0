"""`coordinator diff`: what broke, recovered or changed between two runs."""
