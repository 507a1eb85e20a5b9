"""A kind is claimed only where it is sure, and is otherwise possible."""

import pytest

from stack_pipeline.analysis.points.claims import stated_kind
from stack_pipeline_tests.analysis.points.chats import summary


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Decision: the docs get a new theme", "decision"),
        ("Slept on it. **Decision:** no fireworks", "decision"),
        ("#agreed keep the stable queue", "decision"),
        ("[ACTION] cy to mail the list", "action"),
        ("#action cy to mail the list", "action"),
        ("Announcement: the pool is shut", "announcement"),
    ],
)
def test_a_kind_that_the_author_states_is_sure(text, kind):
    found = summary(["Ana: next item on the agenda", f"Bo: {text}"])
    assert kind in [point.kind for point in found.points if point.author == "Bo"]


@pytest.mark.parametrize(
    "text",
    ["Decision: pending", "Decision:", "Decision: tea or coffee?", "A hard decision: I see both"],
)
def test_a_label_with_nothing_settled_states_no_kind(text):
    assert stated_kind(text) is None


@pytest.mark.parametrize("reply", ["sure", "go ahead", "ok, let's start this meeting"])
def test_a_courtesy_is_never_claimed_as_a_decision(reply):
    found = summary(["Ana: We are all here, shall we go ahead and begin?", f"Bo: {reply}"])
    assert "decision" not in [point.kind for point in found.points]


def test_an_unsure_point_differs_only_in_its_kind(monkeypatch):
    def points(is_sure):
        monkeypatch.setattr("stack_pipeline.analysis.points.tracking.is_sure", lambda *_: is_sure)
        return summary(
            "Ana: The projector in the small hall is dead.|Bo: I'll borrow a projector tomorrow."
        ).points

    sure, unsure = points(True), points(False)
    assert (unsure[-1].kind, unsure[-1].possible_kind) == ("key_point", "action")
    assert tuple(point.confirmed() for point in unsure) == sure
