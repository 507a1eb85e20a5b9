"""A post is delivered only if the service says so. Any status of 2xx may mean less, or failure."""

from datetime import UTC, datetime

import pytest

from stack_pipeline.core.errors import StacksError
from stack_pipeline.core.settings.recipients import RecipientSettings
from stack_pipeline.services.delivery.layout import Row, Span
from stack_pipeline.services.delivery.recipients import SENDERS
from stack_pipeline.store.delivery import log
from stack_pipeline_tests.services.delivery.hook import SECRET
from stack_pipeline_tests.services.told import Said, tell

PROOFS = {
    "slack": "ok",
    "slack_bot": '{"ok": true, "ts": "1.0"}',
    "discord": '{"id": "1"}',
    "mattermost": "ok",
    "teams": "1",
    "zulip": '{"result": "success", "id": 1}',
    "matrix": '{"event_id": "$1"}',
    "webhook": "ok",
}
WRAPPED = "Webhook message delivery failed with error: Microsoft Teams endpoint returned HTTP error"


def send(hook, kind, *answers):
    hook.faults = [(status, {}, body) for status, body in answers]
    has_token = kind in ("slack_bot", "zulip", "matrix")
    options = {"url": hook.site, "to": "!room", "sender": "bot@chat.test"} if has_token else {}
    own = RecipientSettings(service=kind.removesuffix("_bot"), **options)
    sender = SENDERS[own.service](own, SECRET if has_token else hook.url, 30)
    return sender.send([Row("line", (Span("Rye on Friday."),))], "id")


@pytest.mark.parametrize("kind", PROOFS)
def test_only_the_services_own_proof_is_a_delivery(hook, kind):
    assert send(hook, kind, (200, PROOFS[kind])) == "delivered"
    for answer in ((202, ""), (202, "Accepted"), (204, ""), (200, '{"success": true}')):
        assert send(hook, kind, answer) == "accepted"
    for body, cause in {
        f"\n<!DOCTYPE html><form action='/{SECRET}'>Sign in": "a web page, not as",
        '{"result": "error", "code": "STREAM_DOES_NOT_EXIST"}': "an error (STREAM_DOES_NOT_EXIST)",
        '{"success": false}': "an error",
        '{"status": "failed"}': "an error",
        f"{WRAPPED} 413 with ContextId {SECRET}": "status 413",
    }.items():
        with pytest.raises(StacksError) as failure:
            send(hook, kind, (200, body))
        assert f"127.0.0.1 answered with {cause}" in str(failure.value)
        assert SECRET not in str(failure.value)


@pytest.mark.parametrize("body", ["Summary or Text is required.", '{"message": "sign in"}'])
@pytest.mark.parametrize("kind", PROOFS)
def test_only_an_unknown_service_may_answer_as_it_likes(hook, kind, body):
    if kind == "webhook":
        assert send(hook, kind, (200, body)) == "accepted"
        return
    with pytest.raises(StacksError, match="did not answer as"):
        send(hook, kind, (200, body))


@pytest.mark.parametrize("body", ["<html><p>Thanks</p>", '{"ok": true, "errors": {"count": 0}}'])
def test_a_scripts_own_answer_is_no_reason_to_post_again(hook, body):
    assert send(hook, "webhook", (200, body)) == "accepted"


def test_a_slack_workflow_has_only_taken_the_post(hook):
    assert send(hook, "slack", (200, '{"ok": true}')) == "accepted"


def test_a_rate_limit_in_the_body_is_waited_out(hook, waits):
    limited = (200, f"{WRAPPED} 429 with ContextId tcid=0")
    assert send(hook, "teams", limited, limited, (200, "1")) == "delivered" and waits == [1, 2]


def test_what_teams_accepts_is_posted_once_and_never_called_delivered(hook, workspace, stacks):
    tell(workspace, Said("oven1", "We buy the Bongard.", "decision"))
    stacks("recipients", "add", "teams", "--secret-env", "HOOK")
    hook.faults = [(200, {}, f"{WRAPPED} 400 with ContextId tcid=0")]
    assert stacks("digest", "--post").err.endswith("127.0.0.1 answered with status 400\n")
    said = [
        stacks(*words.split()).out
        for words in ("digest --post", "recipients test teams", "recipients")
    ]
    for text in said:
        assert "was accepted, with no word that it arrived" in text and "private channel" in text
        assert "delivered" not in text.lower()
    assert stacks("digest", "--post", "--json").json[0]["outcome"] == "nothing_new"
    [listed] = stacks("recipients", "--json").json
    assert listed["accepted_at"] and not (listed["delivered_at"] or listed["retry_at"])
    outcomes = [one["outcome"] for one in listed["log"]]
    assert outcomes == ["nothing_new", "accepted", "accepted", "failed"] and len(hook.posts) == 2


def test_what_an_earlier_release_called_delivered_to_teams_was_accepted(hook, workspace, stacks):
    for service in ("teams", "slack"):
        stacks("recipients", "add", service, "--secret-env", "HOOK")
        with workspace.database.write() as connection:
            log.add(connection, service, log.Attempt(datetime.now(UTC), "digest", "delivered", 2))
    listed = stacks("recipients").out
    assert listed.index("A digest in 2 posts was accepted") < listed.index(
        "Delivered a digest in 2"
    )
