"""The earlier name of `Closings`."""

from stack_pipeline.store.queries.closings import Closings

Reversals = Closings
