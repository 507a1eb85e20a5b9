"""What each service is sent, and what is made of its answers."""

import json
import random
import re
from datetime import UTC, date, datetime
from pathlib import Path
from urllib.parse import parse_qs

import jsonschema
import pytest
from markdown_it import MarkdownIt

from stack_pipeline.core.errors import StacksError
from stack_pipeline.core.settings.recipients import RecipientSettings
from stack_pipeline.ingest.own_posts import SIGNATURE
from stack_pipeline.services.delivery import markups
from stack_pipeline.services.delivery.layout import Row, Span, lay_out, split
from stack_pipeline.services.delivery.recipients import SENDERS
from stack_pipeline.services.digest.records import Citation, Digest, DigestPoint, DigestStack
from stack_pipeline_tests.services.delivery.hook import HANG_UP, SECRET

OPENAPI = Path(__file__).parents[4] / "shared" / "openapi"
LINK = "https://chat.test/m?a=1&b=2"
MARKUP = (
    *("@everyone", "@room", "@**all**", "<!channel>", "<@U1>", "&#64;all", "http://,&#64;all"),
    *("[", "]", "(", ")", "](https://other.test)", "<https://other.test|here>", "\\", "`", "*"),
    *('<a href="https://other.test">', "_", "word", " ", "🙂"),
)
# The longest text of a post that each takes, and where that is in its request.
LIMITS = {
    "slack": (4000, lambda post: post.json["text"]),
    "discord": (2000, lambda post: post.json["content"]),
    "webhook": (2000, lambda post: post.json["content"]),
    "mattermost": (16_383, lambda post: post.json["text"]),
    "teams": (28_000, lambda post: post.body),
    "zulip": (10_000, lambda post: parse_qs(post.body)["content"][0]),
    "matrix": (65_536, lambda post: post.body),
}


def stack(title, *texts, question=""):
    when = datetime(2026, 3, 2, 9, tzinfo=UTC)
    cited = [Citation(hash(text), "m17", "Ana", "kitchen", when, LINK) for text in texts]
    points = tuple(
        DigestPoint("decision", text, (one,) * (1 + bool(question)), question=question)
        for text, one in zip(texts, cited, strict=True)
    )
    return DigestStack("sabcdefghijk", title, "", True, False, 5, ("Ana",), ("kitchen",), points, 0)


def digest(*stacks):
    day = date(2026, 3, 2)
    return Digest("UTC", "", day, day, message_count=9, topics=stacks, entries=stacks)


OVEN = digest(stack("The new oven", "We buy the Bongard."))


def send(hook, service, what=OVEN, **options):
    if service in ("zulip", "matrix"):
        options |= {"url": hook.site, "to": "!room", "sender": "bot@chat.test"}
    own = RecipientSettings(service=service, secret_env="HOOK", **options)
    sender = SENDERS[service](own, SECRET if own.to else hook.url, 30)
    for part in split(lay_out(what), sender.fits):
        sender.send(part.rows, "id")
    return hook.posts


def test_a_post_has_short_sources_as_links_and_no_ids(hook):
    stacks = (
        stack("The new oven", "We buy the Bongard.", question="Which of the two is cheaper?"),
        stack("Rye on Friday", "Rye on Friday.", "Spelt can wait a week."),
    )
    [post] = send(hook, "slack", digest(*stacks))
    source = "(<https://chat.test/m?a=1&amp;b=2|Ana>)"
    assert post.json["text"].split("\n") == [
        "*Digest of Monday 2 Mar 2026*",
        "9 messages.",
        "",
        "*The new oven*",
        f"• Which of the two is cheaper? {source} → *Decided:* We buy the Bongard. {source}",
        "",
        "*Rye on Friday*",
        f"• *Decided:* Rye on Friday. {source}",
        f"• *Decided:* Spelt can wait a week. {source}",
        "",
        SIGNATURE,
    ]


@pytest.mark.parametrize("service", LIMITS)
def test_a_long_digest_keeps_to_the_limit_and_loses_no_line(hook, service):
    stacks = [stack(f"Topic {n}", f"line{n}. " + "🙂 long < " * 30) for n in range(60)]
    stacks.append(stack("&" * 240, "line60. " + "<" * 230, question="<🙂" * 80))
    limit, text_of = LIMITS[service]
    texts = list(map(text_of, send(hook, service, digest(*stacks))))
    assert all(len(text.encode("utf-16-le")) <= 2 * limit and SIGNATURE in text for text in texts)
    shown = list(dict.fromkeys(re.findall(r"line(\d+)", " ".join(texts))))
    if service == "webhook":
        [text] = texts
        assert shown and f"No room for {61 - len(shown)} more lines" in text
    else:
        assert len(texts) > 1 and shown == list(map(str, range(61)))


def test_chat_text_pings_nobody_and_forges_no_link():
    chance, markdown = random.Random(15), MarkdownIt()
    for _ in range(300):
        text = "".join(chance.choices(MARKUP, k=6))
        rows = [Row("line", (Span(text), Span(" "), Span(text, url=LINK)))]
        pages = [markdown.render(one.write(rows)) for one in (markups.DISCORD, markups.MATTERMOST)]
        pages.append(markdown.render(markups.ZULIP.write(rows).replace("\\", "\\\\")))
        slack, matrix = markups.SLACK.write(rows), json.loads(markups.as_matrix(rows))
        for page in (*pages, matrix["formatted_body"]):
            assert re.findall('<a href="(.*?)"', page) == [LINK.replace("&", "&amp;")], text
        assert not re.search("@(?!\u200b)", " ".join([*pages, slack])), text
        assert slack.count("<") == 1 and "](" not in slack, text
        assert "@room" not in str(matrix) and matrix["m.mentions"] == {}


def test_each_service_is_asked_in_its_own_way(hook):
    for service in ("discord", "zulip", "matrix", "teams"):
        send(hook, service)
    discord, zulip, matrix, teams, slack = send(hook, "slack", to="#news", url=hook.site)
    assert discord.path.endswith("?wait=true") and discord.json["allowed_mentions"] == {"parse": []}
    assert zulip.path == "/api/v1/messages" and zulip.headers["Authorization"].startswith("Basic ")
    assert parse_qs(zulip.body).keys() == {"type", "to", "topic", "content"}
    assert (matrix.method, matrix.json["msgtype"]) == ("PUT", "m.notice")
    assert matrix.path == "/_matrix/client/v3/rooms/%21room/send/m.room.message/id"
    blocks = teams.json["attachments"][0]["content"]["body"]
    assert {run["type"] for block in blocks for run in block["inlines"]} == {"TextRun"}
    assert (slack.path, slack.json["channel"]) == ("/api/chat.postMessage", "#news")
    assert slack.headers["Authorization"] == f"Bearer {SECRET}"


@pytest.mark.skipif(not OPENAPI.is_dir(), reason="needs ../shared/openapi")
def test_posts_keep_to_the_services_own_descriptions(hook):
    send(hook, "discord")
    discord, slack = send(hook, "slack", to="#news", url=hook.site)
    spec = json.loads((OPENAPI / "discord/openapi.json").read_text())
    schema = spec["components"]["schemas"]["IncomingWebhookRequestPartial"]
    schema = schema | {"components": spec["components"], "additionalProperties": False}
    jsonschema.Draft202012Validator(schema).validate(discord.json)
    spec = json.loads((OPENAPI / "slack/slack_web_openapi_v2.json").read_text())
    known = spec["paths"]["/chat.postMessage"]["post"]["parameters"]
    assert slack.json.keys() <= {one["name"] for one in known}


def test_no_log_gets_the_address_of_a_webhook(hook, caplog):
    caplog.set_level("DEBUG")
    assert len(send(hook, "slack")) == 1
    assert SECRET not in caplog.text


def test_a_rate_limit_is_waited_out(hook, waits):
    hook.faults = [
        (429, {"Retry-After": "7"}, ""),
        (429, {}, '{"retry_after": 0.5}'),
        (503, {}, ""),
    ]
    assert len(send(hook, "discord")) == 1 and waits == [7, 0.5, 4]


@pytest.mark.parametrize(
    ("fault", "tries", "said"),
    [
        ((429, {}, ""), 4, "status 429"),
        ((302, {"Location": "/elsewhere"}, ""), 1, "status 302"),
        ((404, {}, "no_service"), 1, "status 404 (no_service)"),
        ((500, {}, f"cannot post to /{SECRET}: We buy the Bongard"), 1, "status 500"),
        ((200, {}, '{"ok": false, "error": "not_in_channel"}'), 1, "(not_in_channel)"),
        (HANG_UP, 1, "the request failed"),
    ],
)
def test_a_failure_names_the_host_and_the_cause_and_no_secret(hook, fault, tries, said):
    hook.faults = [fault] * 9
    with pytest.raises(StacksError, match=rf"^127.0.0.1 [\w :]+{re.escape(said)}$") as failure:
        send(hook, "slack")
    assert len(hook.refused) == tries and failure.value.__context__ is None
