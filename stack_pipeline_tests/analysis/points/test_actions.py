import pytest

from stack_pipeline_tests.analysis.points.talk import points


@pytest.mark.parametrize(
    ("lines", "owner"),
    [
        ("Ana: I'll send the revised quote to Northwind by end of day.", "Ana"),
        ("Ana: I’ll ping finance about the invoice", "Ana"),
        ("Ana: Will circulate the minutes this afternoon.", "Ana"),
        ("Ana: Leave the vendor contract with me.", "Ana"),
        ("Ana Diaz: hi|Bo: Ana will update the runbook before Friday.", "Ana Diaz"),
        ("Ana: @Bo Lind can you book the room for Thursday?", "Bo Lind"),
        ("Ana: @bo please update the changelog", "bo"),
        ("Bo: morning|Ana: Bo, could you rotate the API keys?|Bo: On it", "Bo"),
        ("Ana: Can someone restock the first aid kit?|Bo: I'll do it", "Bo"),
        ("Ana: Who can cover the launch?|Bo: I can draft the press release.", "Bo"),
        ("Ana: Action item: Carlos to renew the TLS certificates", "Carlos"),
        ("Ana: Carlos will send the invoices tomorrow.", "Carlos"),
        ("Ana: Assigning the billing bug to @Bo", "Bo"),
        ("Ana: TODO: remove the feature flag after launch", None),
    ],
)
def test_an_action_has_its_stated_owner(lines, owner):
    assert [point.owner for point in points("action", lines)] == [owner]


@pytest.mark.parametrize(
    "lines",
    [
        "Ana: I'll be late today",
        "Ana: I'll never understand YAML",
        "Ana: I'll try that",
        "Ana: Good news at last. I'll take it.",
        "Ana: If the build fails again I'll rewrite the script",
        "Ana: Maybe I'll write a blog post",
        "Ana: I can write a plugin in any language",
        "Ana: Can someone restock the first aid kit?",
        "Ana: It will send the invoices tomorrow.",
        'Ana: The client just says "hold on, I\'ll close the socket later"',
    ],
)
def test_talk_that_binds_nobody_is_no_action(lines):
    assert points("action", lines) == []


def test_an_accepted_request_is_one_action_that_cites_both_and_is_not_open():
    lines = "Bo: hello|Ana: @Bo can you book the venue by Friday?|Bo: will do"
    assert [len(point.keys) for point in points("action", lines)] == [2]
    assert points("open_question", lines) == []


def test_a_listed_action_can_name_someone_with_a_short_name():
    (action,) = points("action", ["Ana: Action items: Li to add a pool alert."])
    assert action.owner == "Li"
