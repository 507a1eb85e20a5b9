"""Joins one chat that arrives in two formats, whose ids differ.

`loading` finds the few conversations that are worth comparing, `aligning` pairs their messages,
`judging` says whether they are one chat, and `rewriting` gives the posts the stored identities.
"""
