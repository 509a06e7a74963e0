"""`coordinator diff`: what broke, healed or changed between two runs."""
