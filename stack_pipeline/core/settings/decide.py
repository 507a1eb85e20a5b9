"""Settings of the dialogue in `stacks decide`."""

from pydantic import NonNegativeInt, PositiveInt

from stack_pipeline.core.settings.section import Section


class DecideSettings(Section):
    question_characters: NonNegativeInt = 20  # a question with no question mark is longer
    similar_decisions: NonNegativeInt = 3
    listed: PositiveInt = 50
    summary_after_tokens: PositiveInt = 100_000
    characters_per_token: PositiveInt = 4
