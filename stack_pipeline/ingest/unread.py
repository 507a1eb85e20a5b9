"""Counts the messages whose words did not arrive, so that an import loses none in silence."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

from stack_pipeline.core.formatting import counted, first_few
from stack_pipeline.core.post import NO_TEXT, Post, SetAside

_MIN_BLANKS = 10  # A few prove nothing: some exporters leave every poll blank.
_FILES_SHOWN, _FIELDS_SHOWN, _MAX_FIELDS = 3, 8, 50
_ANY_CAUSE = "the tool that wrote it probably had no right to read the text, so export it again"


@dataclass(frozen=True, slots=True)
class Unread:
    """What an import's report says of one file."""

    file: str
    messages: int  # that are blank, or have content that was not read
    first: str  # where to find the first of them
    fields: tuple[str, ...]  # that were not read, the most frequent first
    refusal: str  # why its blank messages were left out, if they were


@dataclass(slots=True)
class Tally:
    """Counts the messages of one file, or by `+` those of several."""

    file: str = ""
    likely_cause: str = ""  # of blank messages that hold nothing else either
    messages: int = 0
    blank: int = 0
    incomplete: int = 0  # blank, or read only in part
    first: str = ""
    fields: Counter[str] = field(default_factory=Counter)

    def count(self, item: Post | SetAside) -> None:
        if isinstance(item, Post) and item.kind == "deletion":
            return
        is_blank = item.is_blank if isinstance(item, Post) else item.reason == NO_TEXT
        self.messages += 1
        if is_blank or item.unread:
            self.blank += is_blank
            self.incomplete += 1
            self.first = self.first or _place(item)
            if len(self.fields) < _MAX_FIELDS:  # Where keys are ids, each message has new ones.
                self.fields.update(item.unread)

    def __add__(self, other: "Tally") -> "Tally":
        worst = max(self, other, key=lambda one: one.blank)
        return Tally(
            worst.file,
            worst.likely_cause,
            self.messages + other.messages,
            self.blank + other.blank,
            self.incomplete + other.incomplete,
            worst.first,
            self.fields + other.fields,
        )

    @property
    def refusal(self) -> str:
        """Why so many messages are blank. It is empty unless most are."""
        if self.blank < _MIN_BLANKS or 2 * self.blank <= self.messages:
            return ""
        cause = self.likely_cause or _ANY_CAUSE
        if 2 * max(self.fields.values(), default=0) > self.blank:
            names = first_few(self._commonest_fields(), _FIELDS_SHOWN)
            cause = f"the text is probably in a field that Stacks does not read: {names}"
        return f"{self.blank:,} of {self.messages:,} messages are blank, with no text; {cause}"

    def report(self) -> list[Unread]:
        """Return the file's entry in the import's report, if it needs one."""
        own = Unread(self.file, self.incomplete, self.first, self._commonest_fields(), self.refusal)
        return [own] if self.incomplete else []

    def _commonest_fields(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self.fields.most_common())


def describe(files: Sequence[Unread]) -> list[str]:
    """Return sentences that count and name the messages, and the fields that were not read."""
    refused = [one for one in files if one.refusal]
    unknown = [one for one in files if one.fields and not one.refusal]
    blank = [one for one in files if not one.fields and not one.refusal]
    sentences = []
    if refused:
        names = first_few([PurePath(one.file).name for one in refused], _FILES_SHOWN)
        whose = "In the first, " * (len(refused) > 1)
        sentences.append(f"Left out the blank messages of {names}. {whose}{refused[0].refusal}.")
    if unknown:
        names = first_few(unread_fields(unknown), _FIELDS_SHOWN)
        sentences.append(
            f"Some content was not read in {_listed(unknown)}. Fields not read: {names}."
        )
    if blank:
        sentences.append(f"Found no text in {_listed(blank)}.")
    return sentences


def unread_fields(files: Sequence[Unread]) -> list[str]:
    return list(dict.fromkeys(name for one in files for name in one.fields))


def _listed(files: Sequence[Unread]) -> str:
    places = [
        f"{PurePath(one.file).name} ({'from ' * (one.messages > 1)}{one.first})" for one in files
    ]
    total = counted(sum(one.messages for one in files), "message")
    return f"{total}: {first_few(places, _FILES_SHOWN)}"


def _place(item: Post | SetAside) -> str:
    if isinstance(item, SetAside):
        return item.place
    return f"{item.created_at:%Y-%m-%d %H:%M} in {item.conversation_name}"
