"""The model writes a digest from extracts of a period's stacks, in as few requests as fit."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from stack_pipeline.core.records import Message
from stack_pipeline.llm.citations import HOW_TO_CITE, Claim, WrittenClaim, check_claim
from stack_pipeline.llm.gateway import Gateway
from stack_pipeline.llm.outcomes import UNSUPPORTED, Failure
from stack_pipeline.llm.prompt import PromptTurn, Request
from stack_pipeline.llm.quoting import clean_model_text, omission_note, quote, quote_name
from stack_pipeline.llm.servers import server_for
from stack_pipeline.llm.support import Context, has_figures, shares_a_word

_TASK = """
You write a digest of a group chat for a member who was away. Below are extracts that a program
chose and grouped, the likeliest to matter first. Judge for yourself: leave out what is trivial,
split a group that has several subjects, and join groups that have one.
Write all of it in {language}, in at most {sentences} plain sentences of under 30 words. Give each
topic a short title that names its subject. The few that matter most get two or three sentences,
and the rest one each. Tell how a matter ended before how it began: what was decided, announced,
fixed, answered or taken on, and by whom; then what is still open. State only what the messages
state, never call a proposal a decision, and do not say that nobody replied where messages are left
out. An [earlier] message is only background. matters is 3 if every member must know it, 2 if many
would want to, and else 1.
{how_to_cite} Cite first the message that holds the news.
"""
_TOKENS_PER_SENTENCE, _TOKENS_PER_REPLY = 150, 200  # upper bounds
_MAX_SENTENCES = 60  # in one reply
_OVERSAMPLING = 1.2  # Several requests are asked for more between them, and the best are kept.
_SENTENCES_PER_TOPIC, _CITATIONS = 4, 4
_TITLE_CHARACTERS = 80


class WrittenTopic(BaseModel):
    title: str
    matters: int = 0
    sentences: list[WrittenClaim]


class WrittenDigest(BaseModel):
    topics: list[WrittenTopic]


@dataclass(frozen=True)
class Passage:
    """What a prompt shows of a message."""

    message: Message
    text: str
    is_earlier: bool = False  # whether it was written before the period
    left_out_after: int = 0  # messages of its stack, up to the next one that is shown


@dataclass(frozen=True)
class Extract:
    stack_id: str
    title: str
    passages: Sequence[Passage]  # in time order


@dataclass(frozen=True)
class Topic:
    """A topic of the written digest, after its sentences have been checked."""

    stack_id: str  # of the first message that it cites
    title: str  # empty if the model's was of no use
    matters: int
    sentences: Sequence[Claim]


@dataclass
class _Batch:
    """The extracts of one request."""

    extracts: Sequence[Extract]
    is_first: bool  # Only the first must yield topics. A later one may hold nothing of note.
    passages: Mapping[int, tuple[Extract, Passage]] = field(init=False)  # by their numbers

    def __post_init__(self) -> None:
        every = ((extract, one) for extract in self.extracts for one in extract.passages)
        self.passages = dict(enumerate(every, 1))

    def request(self, language: str, sentences: int, zone: ZoneInfo) -> Request[WrittenDigest]:
        task = _TASK.format(language=language, sentences=sentences, how_to_cite=HOW_TO_CITE)
        turns = [PromptTurn("user", "\n".join(self._lines(zone)).strip())]
        tokens = _TOKENS_PER_REPLY + _TOKENS_PER_SENTENCE * sentences
        return Request("digest", task, turns, WrittenDigest, tokens, check=self._check_reply)

    def topics(self, reply: WrittenDigest) -> list[Topic]:
        """Return the reply's topics, without unsupported, repeated or outdated sentences."""
        topics, seen = [], set()
        extract_of = {passage.message.key: own for own, passage in self.passages.values()}
        for topic in reply.topics:
            claims = []
            for claim in filter(None, map(self._check_sentence, topic.sentences)):
                if claim.text not in seen:
                    seen.add(claim.text)
                    claims.append(claim)
            if claims:
                extract = extract_of[claims[0].messages[0].key]
                title = _check_title(topic.title, claims, extract)
                sentences = claims[:_SENTENCES_PER_TOPIC]
                topics.append(Topic(extract.stack_id, title, min(topic.matters, 3), sentences))
        return topics

    def _check_sentence(self, written: WrittenClaim) -> Claim | None:
        numbers = [n for n in dict.fromkeys(written.messages) if n in self.passages][:_CITATIONS]
        numbers.sort(key=lambda number: self.passages[number][1].is_earlier)
        if not numbers or self.passages[numbers[0]][1].is_earlier:
            return None
        extract = self.passages[numbers[0]][0]
        claim = check_claim(
            written.model_copy(update={"messages": numbers}),
            {number: passage.message for number, (_, passage) in self.passages.items()},
            Context(extract.title, " ".join(passage.text for passage in extract.passages)),
        )
        said = " ".join(message.content for message in claim.messages)
        return claim if shares_a_word(f"{written.original} {claim.text}", said) else None

    def _check_reply(self, reply: WrittenDigest) -> str | None:
        """Reject a reply in which most sentences fail the check, as the rest is doubtful too."""
        written = sum(len(topic.sentences) for topic in reply.topics)
        kept = sum(len(topic.sentences) for topic in self.topics(reply))
        if self.is_first and not written:
            return "the reply was empty"
        return UNSUPPORTED if 2 * kept < written else None

    def _lines(self, zone: ZoneInfo) -> Iterator[str]:
        shown: tuple[object, object, object] = (None, None, None)
        for number, (extract, passage) in self.passages.items():
            message = passage.message
            day, where = message.created_at.astimezone(zone).date(), message.conversation_name
            if extract is not shown[0]:
                yield f"\n# {quote_name(extract.title)}"
            if (extract, day, where) != shown:
                is_new_place = (extract, where) != shown[::2]
                yield f"[{day:%a} {day.day} {day:%b}{f' in {quote_name(where)}' * is_new_place}]"
            shown = (extract, day, where)
            said = f"{number} {quote_name(message.author)}: {quote(passage.text)}"
            yield said + " [earlier]" * passage.is_earlier
            if passage.left_out_after:
                yield omission_note(passage.left_out_after)


def write_topics(
    gateway: Gateway, extracts: Sequence[Extract], language: str, sentences: int, stored_only: bool
) -> list[Topic] | Failure | None:
    """Return the topics, the most important first.

    With `stored_only` nothing is sent, and the result is None unless every reply is cached.
    """
    topics = []
    for batch, request in _requests(gateway, extracts, language, sentences):
        reply = gateway.stored(request) if stored_only else gateway.ask(request)
        if reply is None or isinstance(reply, Failure):
            return reply
        topics += batch.topics(reply)
    return sorted(topics, key=lambda topic: -topic.matters)


def _requests(
    gateway: Gateway, extracts: Sequence[Extract], language: str, sentences: int
) -> Iterator[tuple[_Batch, Request[WrittenDigest]]]:
    """Split the extracts into requests that fit, and share the sentences among them by size."""
    reply_room = server_for("writing", gateway.settings).context_tokens // 3 - _TOKENS_PER_REPLY
    most = min(_MAX_SENTENCES, reply_room // _TOKENS_PER_SENTENCE)
    first, total = extracts[:1], sum(len(extract.passages) for extract in extracts)

    def build(own: Sequence[Extract]) -> tuple[_Batch, Request[WrittenDigest], bool]:
        batch = _Batch(own, is_first=own[:1] == first)
        share = min(sentences, math.ceil(_OVERSAMPLING * sentences * len(batch.passages) / total))
        request = batch.request(language, min(share, most), gateway.settings.zone)
        return batch, request, min(share, len(batch.passages)) <= most and gateway.fits(request)

    while extracts:
        count = len(extracts)
        if not build(extracts)[2]:
            count = next(n for n in range(1, count + 1) if not build(extracts[: n + 1])[2])
        yield build(extracts[:count])[:2]
        extracts = extracts[count:]


def _check_title(written: str, claims: Sequence[Claim], extract: Extract) -> str:
    """Return the model's title, or "" if its words or figures are not in the topic."""
    title = clean_model_text(written, _TITLE_CHARACTERS)
    known = " ".join([*(c.text for c in claims), *(passage.text for passage in extract.passages)])
    return title if shares_a_word(title, known) and has_figures(known, title) else ""
