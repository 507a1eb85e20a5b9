"""What an import tells its user."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields

from stack_pipeline.core.formatting import first_few
from stack_pipeline.ingest.unread import Tally, Unread, describe


@dataclass(slots=True)
class ImportReport:
    """The counts of what one import did, and its remarks on the files."""

    new: int = 0
    known: int = 0
    edited: int = 0
    deleted: int = 0
    restored: int = 0  # after a sync had taken them for deleted
    moved: int = 0  # to another channel, thread or date
    set_aside: int = 0
    forgotten: int = 0  # skipped, because the user had them forgotten
    skipped_files: list[str] = field(default_factory=list)  # in a folder or zip, and not chat
    failures: list[str] = field(default_factory=list)  # of inbox entries, one line each
    guessed_encodings: list[str] = field(default_factory=list)  # such as "a.csv as cp1250"
    joined: list[str] = field(default_factory=list)  # a sentence on each chat that has two names
    unread: int = 0  # messages that are blank, or have content that was not read
    unread_in: list[Unread] = field(default_factory=list)

    def __add__(self, other: "ImportReport") -> "ImportReport":
        return ImportReport(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))

    @classmethod
    def of_unread(cls, tallies: Sequence[Tally]) -> "ImportReport":
        files = [entry for tally in tallies for entry in tally.report()]
        return cls(unread=sum(one.messages for one in files), unread_in=files)

    def describe(self) -> str:
        rest = {
            "already known": self.known,
            "edited": self.edited,
            "deleted": self.deleted,
            "restored": self.restored,
            "moved": self.moved,
            "skipped as forgotten": self.forgotten,
            "set aside (see `stacks set-aside`)": self.set_aside,
            "not imported (see inbox/failed)": len(self.failures),
        }
        counts = [f"{number:,} {what}" for what, number in rest.items() if number]
        text = ", ".join([f"{self.new:,} new message{'s' * (self.new != 1)}", *counts]) + "."
        return " ".join([text, *self.remarks()])

    def remarks(self) -> list[str]:
        """Say which encodings were guessed, what could not be read, and what was joined."""
        guesses = (
            f"Not UTF-8, so read by a guess: {first_few(self.guessed_encodings, 3)}. "
            "If letters look wrong, import again with --encoding."
        )
        return [guesses] * bool(self.guessed_encodings) + describe(self.unread_in) + self.joined
