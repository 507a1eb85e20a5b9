"""Says how a posting went, in the same words at the terminal and in the app."""

from dataclasses import dataclass

from stack_pipeline.core.formatting import counted
from stack_pipeline.services.digest.wording import span_of_days
from stack_pipeline.store.delivery.log import Attempt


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

    def describe(self) -> str:
        if self.error:
            return f"{self.name}: not delivered: {self.error}"
        if not self.was_due:
            return f"{self.name}: not due yet."
        size = f"{counted(self.messages, 'message')} in {counted(self.posts, 'post')}"
        quiet = "nothing is ready" if self.waiting else "nothing new"
        sentences = [
            f"{self.name}: {f'delivered the digest of {size}' if self.posts else quiet}.",
            _waiting_sentence(self.waiting),
            _history_sentence(self.history),
        ]
        if self.withheld:
            withheld = counted(self.withheld, "conversation")
            sentences.append(f"It does not get {withheld}; see `stacks sharing`.")
        return " ".join(filter(None, sentences))


def describe_attempt(attempt: Attempt) -> str:
    """Return an entry of the log as a sentence or two, without its time."""
    if attempt.outcome == "failed":
        return f"The {attempt.kind} failed: {attempt.error}"
    if attempt.kind == "test":
        return "A test was posted."
    if attempt.outcome == "unfinished":
        return "A digest was begun, and has not finished."
    if attempt.outcome == "waiting":
        return f"Nothing was ready. {_waiting_sentence(attempt.messages)}"
    text, posts = "Nothing was new.", counted(attempt.posts, "post")
    if attempt.first_day and attempt.last_day:
        days = span_of_days(attempt.first_day, attempt.last_day)
        text = f"Delivered the digest of {days}: {counted(attempt.messages, 'message')} in {posts}."
    elif attempt.outcome == "delivered":  # by a release that kept no more than this
        text = f"Delivered a digest in {posts}."
    return f"{text} {_history_sentence(attempt.history)}".strip()


def _waiting_sentence(count: int) -> str:
    verb = "waits" if count == 1 else "wait"
    return f"{counted(count, 'message')} {verb} to be analysed." if count else ""


def _history_sentence(count: int) -> str:
    return f"It skipped {counted(count, 'message')} of old history." if count else ""
