"""Stacks untangles chat history into topics.

The one public Python name is `stack_pipeline.definitions.defs`. Everything else is internal:
scripts use the command line, its JSON, or the HTTP API.
"""
