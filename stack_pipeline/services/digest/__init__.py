"""The digest of a period, the full lists of points, and their output formats."""

from stack_pipeline.services.digest.building import build_digest, digest_after_run, mark_read
from stack_pipeline.services.digest.lists import list_points
from stack_pipeline.services.digest.records import Digest

__all__ = ["Digest", "build_digest", "digest_after_run", "list_points", "mark_read"]
