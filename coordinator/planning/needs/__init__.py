"""What each probe needs of the plan, the job and the collector. A probe that needs nothing is not here."""
