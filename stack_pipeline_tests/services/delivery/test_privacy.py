"""A recipient gets a conversation only if it is public, or the owner has named it."""

from datetime import UTC, datetime, timedelta

import pytest

from stack_pipeline.core.errors import InputError
from stack_pipeline.core.post import Place
from stack_pipeline.services.delivery.posting import post_digests
from stack_pipeline.services.delivery.recipients import add_recipient
from stack_pipeline.store.archive import places
from stack_pipeline_tests.services.told import Said, tell

BOARD = {"conversation_id": "b", "conversation_name": "board room", "is_private": True}
OPS = {"conversation_id": "o", "conversation_name": "ops"}
FAMILY = {"conversation_id": "f", "conversation_name": "family", "is_private": None}


def state(workspace, *stated):
    with workspace.database.write() as connection:
        places.save_privacy(connection, stated)


def test_each_recipient_gets_its_own_part(workspace, hook):
    tell(
        workspace,
        Said(
            "move1", "Where do we go after the merger?", "open_question", author="Zed", more=BOARD
        ),
        Said("move2", "We stay for the merger talks.", "decision", author="Zed", more=BOARD),
        Said("move3", "We move to Leeds in June.", "decision", to="move1", closes="move2"),
        Said("move4", "Bob will book the vans.", "action", to="move1", owner="Bob", author="Bob"),
        Said("move5", "Cancel that, the merger is off.", "decision", closes="move3", more=BOARD),
        Said("pay1", "Bob, the merger doubles your pay.", "announcement", more=BOARD),
        Said("disk1", "We buy two more disks.", "decision", more=OPS),
        Said("aside1", "We hush up the outage.", "decision", more=OPS | {"thread_id": "t"}),
        titles={"move": "Offices after the merger"},
    )
    state(workspace, Place("t", True))
    for name, options in {
        "everyone": {"reader": "bob"},
        "ops": {"conversations": ["ops"]},
        "chair": {"also": ["#Board Room"]},
    }.items():
        add_recipient(workspace, "mattermost", name, secret_env="HOOK", **options)
    with pytest.raises(InputError, match="could mean the private conversation 'board room'"):
        add_recipient(workspace, "mattermost", conversations=["room"], secret_env="HOOK")

    post_digests(workspace)
    everyone, ops, chair = (post.json["text"] for post in hook.posts)
    assert all(word in everyone for word in ("For Bob", "book the vans", "Leeds", "disks"))
    assert not any(word in everyone for word in ("merger", "Zed", "board", "Superseded"))
    assert "disks" in ops and "Leeds" not in ops
    assert "doubles your pay" in chair and "disks" in chair and "outage" not in hook.text


@pytest.mark.parametrize(
    "consent",
    [
        ("allow", "mattermost", "family"),
        ("allow", "mattermost", "--all"),
        ("mark", "public", "family"),
        ("mark", "public", "--unstated"),
    ],
)
def test_what_no_source_calls_public_waits_for_the_owner_and_is_then_posted(
    workspace, hook, stacks, consent
):
    tell(workspace, Said("disk1", "We buy two more disks.", "decision", more=OPS))
    tell(workspace, Said("gran1", "Gran moves in with us.", "decision", more=FAMILY))
    added = stacks("recipients", "add", "mattermost", "--secret-env", "HOOK").out
    assert "gets ops" in added and "known to be public: family" in added
    assert "does not get 1 conversation" in stacks("digest", "--post").out
    tell(workspace, Said("dog1", "We are getting a dog.", "decision", day=1, more=FAMILY))
    assert "nothing new" in stacks("digest", "--post").out
    assert "disks" in hook.text and "Gran" not in hook.text and "dog" not in hook.text

    assert stacks("sharing", *consent).status == 0
    assert stacks("digest", "--post", "--json").json[0]["withheld"] == 0
    assert "getting a dog" in hook.posts[-1].json["text"]


def test_the_owner_cannot_call_public_what_its_source_makes_private(workspace, hook, stacks):
    tell(
        workspace,
        Said("disk1", "We buy two more disks.", "decision", more=OPS | {"is_private": None}),
    )
    stacks("sharing", "mark", "public", "ops")
    stacks("recipients", "add", "mattermost", "--secret-env", "HOOK")
    state(workspace, Place("o", True))
    state(workspace, Place("o", False))  # an older export, imported late
    assert stacks("digest", "--post").status == 0 and not hook.posts
    assert "its source says" in stacks("sharing", "mark", "public", "ops").err


def test_a_post_under_a_clock_that_is_ahead_does_not_silence_a_weekly_recipient(workspace, hook):
    tell(workspace, Said("disk1", "We buy two more disks.", "decision", more=OPS))
    add_recipient(workspace, "mattermost", secret_env="HOOK", weekly="monday")
    monday = datetime(2026, 3, 9, 6, tzinfo=UTC)
    post_digests(workspace, monday + timedelta(days=365))
    tell(workspace, Said("rack1", "We buy a rack.", "decision", day=1, more=OPS))
    post_digests(workspace, monday)
    tell(workspace, Said("fan1", "We buy a fan.", "decision", day=2, more=OPS))
    post_digests(workspace, monday + timedelta(days=1))
    assert len(hook.posts) == 2 and "rack" in hook.posts[1].json["text"]


def test_a_digest_that_waits_for_a_retry_also_waits_to_be_allowed(workspace, hook, stacks):
    tell(workspace, Said("disk1", "We buy two more disks.", "decision", more=OPS))
    stacks("recipients", "add", "mattermost", "--secret-env", "HOOK")
    hook.faults = [(500, {}, "")]
    assert stacks("digest", "--post").status == 1
    state(workspace, Place("o", True))
    assert "nothing new" in stacks("digest", "--post").out
    stacks("sharing", "allow", "mattermost", "ops")
    assert stacks("digest", "--post").status == 0 and "disks" in hook.text
