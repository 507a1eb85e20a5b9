"""The reader's examples: model-written exchanges, and candidates for the training questions.

A line of `exchanges.txt` is `TITLE | MESSAGE BEFORE, or - | MESSAGE`, and then questions. Each has
a `+` if the message answers it, and a `-` if it only seems to.
"""

from collections.abc import Iterator
from pathlib import Path
from random import Random

from stack_pipeline.analysis.search.answers import score_candidates
from stack_pipeline.analysis.search.passages import passage_of
from stack_pipeline.models.embedder import Embedder
from stack_pipeline.models.reader import Passage, Vocabulary
from training.answers.cases import Case
from training.reader.fitting import Example

_RIVALS = 6  # the best candidates, from which the wrong ones are taken


def written_examples(vocabulary: Vocabulary) -> Iterator[Example]:
    for line in Path(__file__).with_name("exchanges.txt").read_text("utf-8").splitlines():
        title, before, message, *questions = line.split(" | ")
        passage = Passage(title if before == "-" else f"{title}\n{before}", message)
        for question in questions:
            yield Example(vocabulary.tokenise(question[2:], passage), question[0] == "+")


def found_examples(
    case: Case, embedder: Embedder, vocabulary: Vocabulary, random: Random
) -> Iterator[Example]:
    """Yield up to two right candidates, the likeliest wrong one, and in a team's chat another."""
    scored, sort = score_candidates(case.query, case.candidates, embedder), case.question.sort
    right = list(filter(case.is_right, scored))[: 1 if sort == "how it ended" else 2]
    wrong = [one for one in scored[:_RIVALS] if not case.is_right(one)]
    # An answer that was changed later still reads as one, and so may a lone unlabelled candidate.
    if sort in ("current", "how it ended") or (case.question.right and not right):
        wrong = []
    has_another = case.quiz.is_team and sort != "undiscussed" and len(wrong) > 1
    for one in (*right, *wrong[:1], *random.sample(wrong[1:], has_another)):
        passage = passage_of(one, case.query)
        yield Example(vocabulary.tokenise(case.question.text, passage), case.is_right(one))
