"""The schedule and the sensors, which say when each job runs."""
