"""Starts Dagster's daemon and its UI on a workspace."""
