from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.corpora import cyrillic
from benchmarks.encoding import MemoryEncodings
from stack_pipeline.analysis.units.source_links import IN_THREAD, REPLY
from stack_pipeline.core.records import Link, Unit, UnitsOfDay
from stack_pipeline.core.settings import Settings
from stack_pipeline.core.settings.analysis import StackSettings
from stack_pipeline.core.settings.rules import EpisodeSettings
from stack_pipeline.models.files import GROUPING_FILE
from stack_pipeline.pipeline.groupers.local import LocalGrouper
from stack_pipeline_tests.chat import analyse, exports, message, record, transcript

HOUR, DAY = 3600, 86400
TANGLE = [
    ("marta", "does anyone know why my wifi drops every time the laptop wakes from suspend?"),
    ("oskar", "how do I resize an ext4 partition without losing the data on it?"),
    ("priya", "marta: which wifi card do you have?"),
    ("kofi", "oskar: boot a live usb and use gparted on the partition"),
    ("marta", "an intel card, with the iwlwifi driver"),
    ("oskar", "is gparted on the live usb already?"),
    ("priya", "try reloading iwlwifi after suspend"),
    ("kofi", "yes, gparted comes with it"),
]
INVOICES = [
    ("marta", "The invoice exporter writes the wrong VAT rate for Norwegian customers in the CSV."),
    ("kofi", "The exporter takes the VAT rate from the billing country, is that set to Norway?"),
    ("marta", "It is, and the Norwegian invoices still show 20% VAT in the CSV export."),
    ("kofi", "Then the VAT table in the invoice exporter is stale. I will look into it."),
]
INVOICES_AGAIN = [
    ("kofi", "Update on the Norwegian VAT rate in the invoice exporter: the VAT table was stale."),
    ("marta", "Thanks, the CSV invoices for Norwegian customers have the right VAT rate now."),
]
HIKE = [
    ("priya", "Hi all, is anyone up for a hike around the lake on Saturday morning?"),
    ("oskar", "Count me in for the hike, I can bring sandwiches and a thermos."),
    ("priya", "Lovely, we meet at the lake car park at nine then."),
]


def said(name, lines, start=0, step=30, **more):
    return [
        record(f"{name}{n}", start + n * step, text, author, **more)
        for n, (author, text) in enumerate(lines)
    ]


def spoken(lines, start=0, step=30):
    return [message(str(start + n), start + n * step, t, a) for n, (a, t) in enumerate(lines)]


def grouped(workspace, records, field):
    analyse(workspace, records)
    return {row["id"]: row[field] for row in exports(workspace)["messages"]}


def local_grouper(settings):
    return LocalGrouper(settings, MemoryEncodings())


def first_day(engine, units):
    own = [
        Unit(f"u{n}", unit, engine.validate([transcript([], unit)])) for n, unit in enumerate(units)
    ]
    own = [replace(unit, profile=engine.profile(unit)) for unit in own]
    return engine.assign(UnitsOfDay(own, [], {"c": []}, {}, lambda keys: {}))


@pytest.fixture(scope="module")
def engine():
    return local_grouper(Settings())


@pytest.mark.parametrize("script", [list, cyrillic])
def test_two_exchanges_at_once_are_pulled_apart(workspace, script):
    unit = grouped(workspace, script(said("m", TANGLE, step=15)), "unit_id")
    assert [unit[f"m{n}"] for n in range(8)] == [unit["m0"], unit["m1"]] * 4
    assert unit["m0"] != unit["m1"]


def test_reasons_say_why_and_hold_no_chat_text(engine):
    links = engine.validate([transcript([], spoken(TANGLE))])
    assert "names its author" in links[2].reason
    assert not any(word in link.reason for link in links for word in ("marta", "wifi", "gparted"))


@pytest.mark.parametrize(("days", "channel"), [(1, "general"), (25, "general"), (1, "billing")])
def test_a_topic_is_picked_up_again(workspace, days, channel):
    records = said("a", INVOICES) + said("b", HIKE, start=7 * HOUR)
    records += said("c", INVOICES_AGAIN, start=days * DAY, conversation_name=channel)
    stack = grouped(workspace, records, "stack_id")
    assert stack["a0"] == stack["c0"] != stack["b0"]


@pytest.mark.parametrize("script", [list, cyrillic])
def test_unrelated_topics_stay_apart_in_any_script(workspace, script):
    records = said("a", INVOICES) + said("b", HIKE, DAY) + said("c", TANGLE[1::2], 2 * DAY)
    stack = grouped(workspace, script(records), "stack_id")
    assert len({stack["a0"], stack["b0"], stack["c0"]}) == 3


def test_words_count_in_a_script_without_spaces(workspace):
    printer = [
        ("甲", "三楼的打印机又卡纸了，墨盒也快用完了"),
        ("乙", "打印机卡纸我来修，墨盒需要订购"),
    ]
    travel = [
        ("甲", "下个月去上海出差的机票和酒店订好了吗？"),
        ("乙", "上海的酒店订好了，机票还没有"),
    ]
    again = [("乙", "三楼打印机的墨盒到了，卡纸也修好了")]
    records = said("a", printer) + said("b", travel, DAY) + said("c", again, 2 * DAY)
    stack = grouped(workspace, records, "stack_id")
    assert stack["c0"] == stack["a0"] != stack["b0"]


def test_breadth_trades_missed_merges_for_wrong_ones():
    parts = (INVOICES, HIKE, INVOICES_AGAIN, TANGLE[::2], TANGLE[1::2], HIKE[1:])
    units = [spoken(lines, n * HOUR) for n, lines in enumerate(parts)]
    engines = (local_grouper(Settings(stacks=StackSettings(breadth=b))) for b in (0, 0.5, 1))
    narrow, middle, broad = (len({p.stack_id for p in first_day(e, units)}) for e in engines)
    assert narrow >= middle >= broad and narrow > broad


def test_differently_titled_threads_never_share_a_stack():
    broad = local_grouper(Settings(stacks=StackSettings(breadth=1)))
    units = [spoken(INVOICES), spoken(INVOICES_AGAIN, HOUR)]
    assert len({place.stack_id for place in first_day(broad, units)}) == 1
    titled = [[replace(m, thread_title=f"VAT {n}") for m in unit] for n, unit in enumerate(units)]
    assert len({place.stack_id for place in first_day(broad, titled)}) == 2


def test_a_new_stack_still_has_candidates(engine):
    first, second = first_day(engine, [spoken(INVOICES), spoken(HIKE, 9 * HOUR)])
    assert second.stack_id != first.stack_id and second.candidates == (first.stack_id,)


def test_talk_in_the_open_does_not_answer_a_reply_inside_a_thread(engine):
    talk = spoken(INVOICES)
    fixed = {m.key: Link(m.key, talk[0].key, IN_THREAD) for m in talk[1:3]}
    assert engine.validate([transcript([], talk, fixed)])[3].parent not in fixed


def test_a_long_silence_starts_an_episode_even_within_a_topic(engine):
    talk = spoken(INVOICES[:2]) + spoken(INVOICES[2:], 7 * HOUR)
    links = {link.key: link for link in engine.validate([transcript([], talk)])}
    (found,) = engine.boundaries(transcript([], talk, links=links), {m.key: "s" for m in talk})
    assert (found.key, found.score, found.signals) == (talk[2].key, 1, {"time": 1})


def test_a_change_of_subject_starts_an_episode(workspace):
    episode = grouped(workspace, said("a", INVOICES) + said("b", HIKE, 1200), "episode_id")
    assert list(episode.values()) == [episode["a0"]] * 4 + [episode["b0"]] * 3
    assert episode["a0"] != episode["b0"]


def test_a_tangled_channel_does_not_start_an_episode_at_every_turn(workspace):
    episode = grouped(workspace, said("m", TANGLE * 3, step=15), "episode_id")
    assert len(set(episode.values())) <= 4


def test_the_formula_stays_a_choice():
    formula = local_grouper(Settings(episodes=EpisodeSettings(detector="formula")))
    talk = spoken([("ann", "night"), ("bo", "morning")], step=9 * HOUR)
    assert formula.boundaries(transcript([], talk), {m.key: "s" for m in talk}) == []


def test_messages_added_late_in_a_day_leave_its_early_links_alone(engine):
    talk = spoken(TANGLE * 40)
    whole, start = (engine.validate([transcript([], part)]) for part in (talk, talk[:200]))
    assert whole[:100] == start[:100]


TEXTS = st.one_of(st.text(max_size=40), st.sampled_from([text for _, text in TANGLE] + ["@", "> "]))
PAUSES = st.sampled_from([0, 1, 90, HOUR, 400 * DAY])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.text(max_size=3), TEXTS, PAUSES), min_size=1, max_size=12), st.data())
@pytest.mark.filterwarnings("error")
def test_any_talk_gets_well_formed_answers(engine, lines, data):
    times = [sum(pause for _, _, pause in lines[: n + 1]) for n in range(len(lines))]
    talk = [message(str(n), times[n], text, author) for n, (author, text, _) in enumerate(lines)]
    cut = data.draw(st.integers(0, len(talk) - 1))
    context, today = talk[:cut], talk[cut:]
    fixed = {m.key: Link(m.key, 7, REPLY) for m in today if data.draw(st.booleans())}
    links = engine.validate([transcript(context, today, fixed)])
    assert [link.key for link in links] == [m.key for m in today]
    for at, link in enumerate(links, cut):
        earlier = {None, *(m.key for m in talk[:at])}
        assert link == fixed.get(link.key) or {link.parent, link.runner_up} <= earlier
        assert link == fixed.get(link.key, link) and 0 <= link.confidence <= 1
    places = first_day(engine, [[m] for m in talk])
    assert all(0 <= place.confidence <= 1 and place.reason for place in places)
    validated = transcript(context, today, links={link.key: link for link in links})
    found = engine.boundaries(validated, {m.key: m.author for m in talk})
    assert {boundary.key for boundary in found} <= {m.key for m in today}


def test_each_round_of_a_meeting_is_a_stack_that_follows_the_last(stacks, workspace):
    records = []
    for week, item in enumerate(("the budget", "the website", "the budget again", "elections")):
        lines = [
            ("marta", "Reminder: the parish working group meeting is today at noon, on Zoom"),
            ("kofi", f"For the working group meeting's agenda: {item}"),
        ]
        records += said(f"w{week}.", lines, 7 * week * DAY)
    stack = grouped(workspace, records, "stack_id")
    assert len(set(stack.values())) == 4
    related = stacks("show", stack["w2.0"], "--json").json["related"]
    assert [one["id"] for one in related] == [stack["w1.0"], stack["w3.0"]]


def test_no_stack_goes_on_for_years(workspace):
    records = [r for n in range(8) for r in said(f"{n}.", INVOICES[n % 2 :], 40 * n * DAY)]
    stack = grouped(workspace, records, "stack_id")
    assert stack["0.0"] == stack["1.0"] != stack["7.0"]


def test_a_feed_is_grouped_by_subject_and_is_news_only_if_people_take_it_up(stacks, workspace):
    bugs = {71: "Login crashes", 72: "Fonts blur", 73: "Exporter drops the Norwegian VAT rate"}
    records = [
        record(
            f"{bug}.{n}", n * 9 * HOUR + bug * 60, f"Bug {bug}: {title} https://b.io/{bug}", "bz"
        )
        for n in range(4)
        for bug, title in bugs.items()
    ]
    records += said("talk", INVOICES, 27 * HOUR + 74 * 60, reply_to="73.3")
    stack = grouped(workspace, records, "stack_id")
    for bug in bugs:
        assert len({stack[f"{bug}.{n}"] for n in range(4)}) == 1
    assert len(set(stack.values())) == 3 and stack["talk0"] == stack["73.0"]
    digest = stacks("digest", "--since", "2026-03-01").out
    assert "VAT" in digest and "Fonts" not in digest and "2 from bots" in digest


def test_the_fixed_rules_inform_the_linker(engine):
    day = transcript([], spoken([*HIKE, ("kofi", "hm"), ("marta", "that one"), *INVOICES]))
    unruled = replace(day, atomic_rule_of=dict.fromkeys(day.atomic_rule_of, "start"))
    assert engine.validate([day]) != engine.validate([unruled])


def test_the_model_is_small():
    assert GROUPING_FILE.stat().st_size < 5_000_000
