"""Says how a posting went, in the same words at the terminal and in the app."""

from dataclasses import dataclass

from stack_pipeline.core.formatting import counted
from stack_pipeline.services.digest.wording import span_of_days
from stack_pipeline.store.delivery.log import Attempt, Outcome, Receipt

_ACCEPTED = "was accepted, with no word that it arrived"


@dataclass(slots=True)
class Report:
    """What one call of `post_digests` did for one recipient."""

    name: str
    posts: int = 0
    messages: int = 0  # that the finished digests cover
    was_due: bool = False
    error: str | None = None
    withheld: int = 0  # conversations that it would get, if the owner allowed them
    waiting: int = 0  # messages that it gets once they are analysed
    history: int = 0  # messages that were passed over as old history
    outcome: Outcome | None = None  # None if it was not due
    advice: str | None = None  # where to look for a digest that was only accepted

    def describe(self) -> str:
        if self.error:
            return f"{self.name}: not delivered: {self.error}"
        if not self.was_due:
            return f"{self.name}: not due yet."
        size = f"{counted(self.messages, 'message')} in {counted(self.posts, 'post')}"
        quiet = "nothing is ready" if self.waiting else "nothing new"
        posted = f"delivered the digest of {size}"
        if self.outcome == "accepted":
            posted = f"the digest of {size} {_ACCEPTED}"
        sentences = [
            f"{self.name}: {posted if self.posts else quiet}.",
            self.advice,
            _waiting_sentence(self.waiting),
            _history_sentence(self.history),
        ]
        if self.withheld:
            withheld = counted(self.withheld, "conversation")
            sentences.append(f"It does not get {withheld}; see `stacks sharing`.")
        return " ".join(filter(None, sentences))


def describe_test(name: str, receipt: Receipt, if_missing: str) -> str:
    if receipt == "accepted":
        return f"The test to {name} {_ACCEPTED}. {if_missing}"
    return f"A test was posted to {name}."


def describe_attempt(attempt: Attempt) -> str:
    """Return an entry of the log as a sentence or two, without its time."""
    if attempt.outcome == "failed":
        return f"The {attempt.kind} failed: {attempt.error}"
    is_accepted = attempt.outcome == "accepted"
    if attempt.kind == "test":
        return f"A test {_ACCEPTED}." if is_accepted else "A test was posted."
    if attempt.outcome == "unfinished":
        return "A digest was begun, and has not finished."
    if attempt.outcome == "waiting":
        return f"Nothing was ready. {_waiting_sentence(attempt.messages)}"
    text, posts = "Nothing was new.", counted(attempt.posts, "post")
    if attempt.first_day and attempt.last_day:
        days = span_of_days(attempt.first_day, attempt.last_day)
        size = f"{counted(attempt.messages, 'message')} in {posts}"
        text = f"Delivered the digest of {days}: {size}."
        if is_accepted:
            text = f"The digest of {days} {_ACCEPTED}: {size}."
    elif attempt.posts:  # by a release that kept no more than this
        text = (
            f"A digest in {posts} {_ACCEPTED}."
            if is_accepted
            else f"Delivered a digest in {posts}."
        )
    return f"{text} {_history_sentence(attempt.history)}".strip()


def _waiting_sentence(count: int) -> str:
    verb = "waits" if count == 1 else "wait"
    return f"{counted(count, 'message')} {verb} to be analysed." if count else ""


def _history_sentence(count: int) -> str:
    return f"It skipped {counted(count, 'message')} of old history." if count else ""
