"""The quoted digest of small chats, through the whole pipeline and its models."""

import random

import pytest

from stack_pipeline.services.digest import build_digest, formats
from stack_pipeline_tests.chat import START, analyse, record, sample_records

DAY = 86_400


def chat(*lines, start=0, step=60, **more):
    """Records from lines of `Name: text`."""
    said = (line.split(": ", 1) for line in lines)
    return [
        record(f"m{start}.{at}", start + step * at, text, author, **more)
        for at, (author, text) in enumerate(said)
    ]


def digest_of(workspace, *chats, **options):
    analyse(workspace, [one for own in chats for one in own])
    return build_digest(workspace, "2026-01-01", now=START, **options)


def text_of(digest):
    return " ".join(formats.as_text(digest).split())


def test_an_announcement_keeps_its_date_and_its_link_and_is_not_cut_at_a_name(workspace):
    address = f"https://forms.example.com/{'x' * 90}"
    notice = (
        "Hi everyone! We are happy to announce that the call for talks for useR! Lyon is now open, "
        "e.g. for case studies and new packages. Last year's was a lot of fun, and we have heard "
        "from many of you since then who would like to come along again. Submissions close on "
        f"14 April. You can [send yours here]({address})."
    )
    text = text_of(digest_of(workspace, chat(f"Ana: {notice}")))
    assert "for useR! Lyon is now open, e.g. for case studies" in text
    assert "close on 14 April" in text and address in text


def test_a_list_keeps_its_rows(workspace):
    rows = ["Feature freeze: 10 March", "Release candidate: 24 March", "Final release: 7 April"]
    notice = "Here is the timeline for the 5.0 release:\n" + "\n".join(f"- {row}" for row in rows)
    assert f"5.0 release: {'; '.join(rows)}" in text_of(
        digest_of(workspace, chat(f"Ana: {notice}"))
    )


def test_a_burst_is_one_line_that_cites_each_message(workspace):
    burst = ("Ana: the mail server moves tonight", "Ana: so no email from 8 until midnight")
    (line,) = digest_of(workspace, chat(*burst, step=10)).lines
    assert line.point.text == "the mail server moves tonight\nso no email from 8 until midnight"
    assert {one.id for one in line.point.citations} == {"m0.0", "m0.1"}


def test_a_bare_yes_stands_with_what_it_agrees_to_and_never_with_another_yes(workspace, stacks):
    lines = (
        "Ana: Shall we close the shop on Sundays from May?",
        "Bo: +1",
        "Cy: Yes, let's do that.",
    )
    text = text_of(digest_of(workspace, chat(*lines, thread_id="t")))
    assert "Shall we close the shop on Sundays from May? (Ana) →" in text
    assert "+1 (Bo) →" not in text
    stack = stacks("export", "stacks").rows[0]["id"]
    assert "in reply to Bo" not in stacks("show", stack).out


def test_a_line_is_not_shown_without_its_correction(workspace):
    lines = (
        "Ana: How long does the archive keep deleted backups?",
        "Bo: The archive keeps deleted backups for 90 days, and then purges them for good.",
        "Ana: great, thanks",
        "Bo: Oops, my mistake, it's 30.",
    )
    text = text_of(digest_of(workspace, chat(*lines, step=400, thread_id="t"), lines=1))
    assert text.index("for 90 days") < text.index("it's 30")


def test_a_meeting_is_told_by_its_items(workspace):
    results = {
        "Mirror funding": "We agreed to renew the mirror contract with Hetzner for two years.",
        "Translation freeze": "We agreed to move the translation freeze to the first beta.",
        "Forum moderators": "We agreed that Priya and Tom become forum moderators.",
        "Sticker budget": "We agreed to spend 400 euros on stickers for the spring fair.",
        "Wiki spam": "We agreed to require a confirmed email address for wiki edits.",
        "Build farm": "We agreed to retire the two oldest arm builders.",
    }
    talk = ("Bo: any objections?", "Cy: none from me", "Di: sounds fine", "Bo: ok", "Cy: +1")
    lines = [
        line
        for item, result in results.items()
        for line in (f"Ana: #topic {item}", *talk, f"Di: {result}", "Bo: good")
    ]
    digest = digest_of(workspace, chat(*lines, step=30, thread_id="meeting"))
    told = {entry.title: " ".join(point.text for point in entry.points) for entry in digest.entries}
    assert all(result in told[item] for item, result in results.items())


def test_two_events_in_one_thread_have_their_own_entries_and_the_sooner_leads(workspace):
    lines = (
        "Ana: Announcing the Nairobi community meetup on 2 May! Everyone is welcome to register.",
        "Bo: Announcing the Lima community meetup on 11 April! Everyone is welcome to sign up.",
    )
    digest = digest_of(workspace, chat(*lines, step=3600, thread_id="t"))
    headings = [line for line in formats.as_text(digest).split("\n") if line[:1].strip()][2:]
    assert headings[0] == "COMING UP"
    assert headings[1].startswith("Sat 11 Apr: ") and "Lima" in headings[1]
    assert headings[2].startswith("Sat 2 May: ") and "Nairobi" in headings[2]


@pytest.mark.parametrize(
    "text",
    [
        "Security advisory for Quill 3: the bug was introduced on 12 March, and is now fixed.",
        "The Paris hackathon planned for 9 April is cancelled. Refunds go out next week.",
        "The old forum is ~~closing on 10 April~~ staying open until further notice.",
        "Shall we hold the summer party on 18 April?",
    ],
)
def test_a_date_that_is_past_called_off_or_only_proposed_is_not_coming_up(workspace, text):
    (entry,) = digest_of(workspace, chat(f"Ana: {text}")).entries
    assert (entry.next_day, entry.title_day) == (None, None)
    assert not entry.title.endswith((" on", " for", "9", "10", "18"))
    assert "closing" not in entry.title


@pytest.mark.parametrize(
    ("later", "day"),
    [("The meetup is cancelled, the venue flooded.", None), ("Sorry, typo: that's 26 March.", 26)],
)
def test_an_event_goes_by_what_was_said_of_it_last(workspace, later, day):
    notice = "The Berlin meetup will be on 19 March at 18:30. RSVP at https://example.org/berlin"
    lines = chat(f"Ana: {notice}", f"Ana: {later}", step=3600, thread_id="t")
    (entry,) = digest_of(workspace, lines).entries
    assert entry.points[-1].text == later
    assert (entry.next_day and entry.next_day.day) == day


def test_another_event_in_the_same_month_is_no_correction(workspace):
    lines = (
        "Ana: The package mirror will be down for maintenance on 5 March from 02:00 to 04:00.",
        "Bo: Announcement: the contributor workshop on 8 March is cancelled.",
    )
    digest = digest_of(workspace, chat(*lines))
    assert [len(entry.points) for entry in digest.entries] == [1, 1]
    assert {entry.next_day and entry.next_day.day for entry in digest.entries} == {5, None}


def test_a_list_that_is_cut_says_so(workspace):
    rows = "\n".join(f"- package{number} is removed" for number in range(60))
    (line,) = digest_of(workspace, chat(f"Ana: These go in the next release:\n{rows}")).lines
    assert line.point.text.endswith(" …") and "package59" not in line.point.text


def test_a_past_reminder_and_an_advert_go_after_the_news(workspace):
    lines = (
        "Ana: Reminder: the community call is starting in 10 minutes, at https://zoom.us/j/123456",
        "Bo: We are hiring! Check out our job posting for a data engineer: https://example.com/job",
        "Cy: We decided to drop support for Python 3.9 in the next release of the client library.",
    )
    chats = (
        chat(line, start=at * DAY, conversation_name=f"c{at}") for at, line in enumerate(lines)
    )
    assert "Python 3.9" in digest_of(workspace, *chats).entries[0].points[0].text


def test_reactions_raise_a_line(workspace):
    lines = ("Ana: Piegāde kavējas līdz otrdienai", "Bo: Birojs piektdien būs slēgts visu dienu")
    chats = [chat(line, start=at, conversation_name=f"c{at}") for at, line in enumerate(lines)]
    first, second = (entry.points[0].citations[0] for entry in digest_of(workspace, *chats).entries)
    with workspace.database.write() as connection:
        connection.execute("UPDATE messages SET reactions = 20 WHERE key = ?", [second.key])
    assert [e.points[0].citations[0] for e in build_digest(workspace).entries] == [second, first]


@pytest.mark.parametrize("seed", range(3))
def test_any_period_quotes_only_what_it_cites_and_each_message_once(analysed, seed):
    content = {one["id"]: one["content"] for one in sample_records()}
    days = sorted({one["created_at"][:10] for one in sample_records()})
    first, last = sorted(random.Random(seed).sample(days, 2))
    digest = build_digest(analysed, first, until=last)
    points = [point for entry in digest.entries for point in entry.points]
    cited = [one.id for point in points for one in point.citations]
    assert points and len(cited) == len(set(cited))
    assert sorted(map(str, points)) == sorted(str(line.point) for line in digest.lines)
    assert len({(entry.stack_id, entry.title) for entry in digest.entries}) == len(digest.entries)
    for point in points:
        said = " ".join(content[one.id] for one in point.citations)
        assert all(word.strip("`…") in said for word in f"{point.question} {point.text}".split())
