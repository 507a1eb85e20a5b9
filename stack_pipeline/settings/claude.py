"""Settings of the Claude engine."""

from stack_pipeline.settings.section import Section


class ClaudeSettings(Section):
    pass
