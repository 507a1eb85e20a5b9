"""Assets, checks, the schedule and the sensors: the only code that imports Dagster."""
