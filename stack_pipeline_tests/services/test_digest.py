import json
from datetime import timedelta

import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from stack_pipeline.services.digest import build_digest, digest_after_run, formats
from stack_pipeline_tests.chat import START, analyse, record

DAY = 86_400


@pytest.fixture
def team(workspace):
    """Under the fixed rules each thread is a stack, so no model decides what these tests see."""
    workspace.change_settings({"engine": "rules"})
    workspace.save_settings()
    return workspace


def thread(name, day, *lines, hour=0, **more):
    said = (line.split(": ", 1) for line in lines)
    start = DAY * day + 3600 * hour
    return [
        record(f"{name}{day}.{at}", start + 20 * at, text, author, thread_id=name, **more)
        for at, (author, text) in enumerate(said)
    ]


def all_points(digest):
    loose = (item.point for item in (*digest.decisions, *digest.questions))
    return [*(point for topic in digest.topics for point in topic.points), *loose]


@pytest.mark.parametrize("since", [None, "2026-03-02", "2026-03-12"])
def test_the_sample_shows_its_reversed_decision(analysed_once, since):
    points = all_points(build_digest(analysed_once, since))
    old = [point for point in points if point.citations[0].id == "m064"]
    assert {(point.status, point.superseded_by.id) for point in old} == {("superseded", "m472")}
    assert [(p.kind, p.status) for p in points if p.citations[0].id == "m472"] == [
        ("decision", "current")
    ]


def test_a_reversal_is_followed_into_another_stack_but_no_further(team):
    lease = thread("lease", 0, "Ana: We decided to renew the Berlin warehouse lease.")
    vans = thread("vans", 0, "Bo: We decided to lease two electric vans.", hour=2)
    undo = thread("undo", 9, "Ana: We're cancelling the Berlin warehouse lease.")
    analyse(team, lease + vans + undo)
    status = {p.citations[0].id: p.status for p in all_points(build_digest(team, "2026-03-02"))}
    assert status == {"lease0.0": "superseded", "vans0.0": "current", "undo9.0": "current"}
    (topic,) = build_digest(team, "2026-03-11").topics
    assert [point.status for point in topic.points] == ["superseded", "current"]


def test_a_new_topic_opens_with_its_question_though_it_was_answered(team):
    asked = thread("a", 0, "Ana: Why does the nightly backup take four hours?")
    analyse(team, asked + thread("a", 2, "Bo: It's the audit table, the backup copies all of it"))
    (topic,) = build_digest(team).topics
    assert [(p.kind, p.citations[0].id) for p in topic.points] == [
        ("key_point", "a0.0"),
        ("key_point", "a2.0"),
    ]


def test_topics_are_ranked_and_split_and_noise_is_counted(team):
    analyse(
        team,
        thread("old", 0, "Ana: The invoice export is broken for Swiss customers")
        + thread("old", 1, "Bo: We decided to rewrite the invoice exporter.", "Ana: good")
        + thread("new", 1, "Cy: Who maintains the staging cluster?", hour=1)
        + thread("food", 1, "Ana: lunch?", "Bo: pizza lol", hour=2)
        + thread("ci", 1, "bot: Build 7 passed", hour=3, is_bot=True),
    )
    digest = build_digest(team, "yesterday", now=START + timedelta(days=2))
    assert [(topic.is_new, topic.message_count) for topic in digest.topics] == [
        (False, 2),
        (True, 1),
    ]
    assert (digest.left_out.chatter, digest.left_out.bots, digest.left_out.messages) == (1, 1, 3)


@pytest.mark.parametrize("width", [40, 110])
def test_a_busy_day_fits_and_says_what_it_left_out(team, width):
    lines = (
        "Ana: We decided to replace 服务器{n} with gadget{n}.",
        "Bo: Who ships part{n} to site{n}?",
    )
    topics = (thread(f"t{n}-", 0, *(t.format(n=n) for t in lines), hour=n / 20) for n in range(150))
    analyse(team, [one for topic in topics for one in topic])
    digest = build_digest(team)
    shown = digest.topics + digest.also
    assert len(shown) + digest.left_out.topics == digest.stack_count == 150
    assert sum(topic.message_count for topic in shown) + digest.left_out.messages == 300
    text = formats.as_text(digest, width).split("\n")
    assert max(map(cell_len, text)) <= width
    assert len(text) <= 7000 / width


def test_an_old_archive_shows_its_latest_days(team):
    analyse(
        team, [one for day in range(20) for one in thread(f"t{day}-", day, "Ana: Disk is full")]
    )
    digest = build_digest(team, "yesterday", now=START + timedelta(days=400))
    assert digest.topics
    assert digest.last_day == (START + timedelta(days=19)).date()
    assert "There is nothing since" in digest.note
    assert digest_after_run(team, START.date()).message_count == 14


def test_for_a_person_their_part_comes_first(team, stacks):
    analyse(
        team,
        thread("a", 0, "Will Ng: I'll renew the TLS certificates tomorrow.")
        + thread("b", 0, "Will Ng: Who maintains the staging cluster?", hour=4)
        + thread("c", 0, "Ana: The audit went well, thanks to @Will", hour=2)
        + thread("d", 0, "Ana: The audit report will arrive soon", hour=3),
    )
    items = stacks("digest", "--for", "will", "--json").json["for_reader"]
    assert [(item["point"]["kind"], item["point"]["citations"][0]["id"]) for item in items] == [
        ("action", "a0.0"),
        ("open_question", "b0.0"),
        ("mention", "c0.0"),
    ]
    text = stacks("digest", "--for", "will").out
    assert text.index("FOR WILL NG") < text.index("NEW")


def test_since_last_shows_each_message_once(team, stacks):
    analyse(team, thread("a", 0, "Ana: The invoice export is broken"))
    assert stacks("digest", "--since", "last", "--json").json["message_count"] == 1
    assert "Nothing is new" in stacks("digest", "--since", "last").out
    analyse(team, thread("b", 0, "Bo: The staging cluster is down", hour=1))
    (topic,) = stacks("digest", "--since", "last", "--json").json["topics"]
    assert topic["title"] == "Staging cluster is down"


def test_chat_text_stays_text_in_every_form(team, stacks):
    text = "We decided to use <script>x</script> ![i](//example.com/i.png) **b** \x1b[2J now"
    analyse(team, thread("a", 0, f"<b>Ana: {text}", url="javascript:alert(1)"))
    rendered = MarkdownIt().render(stacks("digest", "--format", "markdown").out)
    for page in (rendered, stacks("digest", "--format", "html").out):
        assert "&lt;script&gt;" in page
        assert not any(
            sign in page for sign in ("<script", "<img", "<b>Ana", "javascript:", "\x1b")
        )
    assert "\x1b" not in stacks("digest").out
    assert "\x1b[2J" not in formats.as_text(build_digest(team), colour=True)
    assert json.loads(stacks("digest", "--json").out)["topics"][0]["points"][0]["text"] == text


@pytest.mark.parametrize(
    "arguments", [("--since", "soon"), ("--since", "2026-13-01"), ("--limit", "0"), ("--for", " ")]
)
def test_bad_arguments_are_refused_in_a_line(stacks, arguments):
    outcome = stacks("digest", *arguments)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)


@pytest.mark.parametrize("since", ["99999w", "0001-01-01", "24h", "last"])
def test_any_period_can_be_asked_of_any_archive(team, stacks, since):
    assert "Nothing has been analysed" in stacks("digest", "--since", since).out
    analyse(team, thread("a", 0, "Ana: We're cancelling the Berlin warehouse lease."))
    assert stacks("digest", "--since", since, "--json").json["message_count"] == 1
