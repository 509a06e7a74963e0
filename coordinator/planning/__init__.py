"""From options to a run folder. Nothing is written until every option has been checked."""
