"""What readers did: read, follow, mute and tick off. Like the archive, these are inputs.

They name messages by arrival number, which outlasts edits, moves and every regrouping.
"""
