"""Readers' own state: read marks, followed and muted stacks, and feedback on points.

Like the archive, these are inputs. They refer to messages by arrival number, which survives edits,
moves and regrouping.
"""
