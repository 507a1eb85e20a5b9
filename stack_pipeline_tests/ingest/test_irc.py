import pytest

from stack_pipeline.core.errors import InputError
from stack_pipeline_tests.ingest.exports import clocks, said


@pytest.mark.parametrize(
    ("name", "log", "time"),
    [
        ("#ovens.log", "--- Log opened Mo Mär 02 09:00:00 2026\n10:01<@ann> hi\n", "09:01:00"),
        ("#ovens.log", "--- Day changed lun. mars 02 2026\n10:01:07 < ann> hi\n", "09:01:07"),
        ("irc.x.#ovens.weechatlog", "2026-03-02 10:01:07\t+ann\thi\n", "09:01:07"),
        ("net/#ovens/2026-03-02.log", "[10:01:07] <ann> hi\n", "09:01:07"),
        ("me_net_#ovens_20260302.log", "[10:01:07] <ann> hi\r\n", "09:01:07"),
        ("#ovens.txt", "[2026-03-02 10:01:07] <ann> hi\n", "09:01:07"),
        ("2026/03/02/#ovens.txt", "=== a is now known as b\n[10:01] <ann> hi\n", "10:01:00"),
    ],
)
def test_each_logger(parse, name, log, time):
    messages = parse({name: log}, "Europe/Berlin")
    assert said(messages) == [("ann", "hi")]
    assert (clocks(messages), messages[0].conversation_name) == ([f"2026-03-02 {time}"], "ovens")


def test_styles_encodings_bridges_and_midnight(read):
    log = (
        b"[23:58] <ann> \x02\x0304,01caf\xc3\xa9\x0f \x1dnow\x1d\n"
        b"[23:58] <bo> caf\xe9\n"
        b"[23:59] <discord-relay> <Cy Dee> from afar\n"
        b"[23:59] <bo> <ann> said so\n"
        b"[23:59] -ChanServ- welcome\n"
        b"a line that lost its time\n"
        b"[00:01] * ann yawns\n"
    )
    messages = read({"#ovens/2026-03-02.log": log})
    assert said(messages) == [
        ("ann", "café now"),
        ("bo", "café"),
        ("Cy Dee", "from afar"),
        ("bo", "<ann> said so"),
        ("ann", "ann yawns"),
    ]
    assert (clocks(messages)[-1], read.report.set_aside) == ("2026-03-03 00:01:00", 1)


def test_a_log_with_no_date_is_refused_even_in_a_folder_of_some_day(read):
    with pytest.raises(InputError, match="no date"):
        read({"2026-03-02/saved/#ovens.log": "[10:01] <ann> hi\n"})


def test_a_log_without_its_top_is_dated_by_the_next_change_of_day(parse):
    log = "23:59 < ann> a\n--- Day changed Tue Mar 03 2026\n00:01 < bo> b\n"
    assert clocks(parse({"#ovens.log": log})) == ["2026-03-02 23:59:00", "2026-03-03 00:01:00"]


def test_talk_that_looks_like_another_format(parse):
    log = "2026-03-02 10:01:07\tann\tbo: columns: id, text, name\n"
    assert said(parse({"#ovens.log": log})) == [("ann", "bo: columns: id, text, name")]


def test_notices_with_one_star_are_not_actions(parse):
    lines = ["Joins: bo (b@x.org)", "bo (b@x.org) has joined #ovens", "bo has joined the bakers"]
    log = "".join(f"[10:01] * {line}\n" for line in lines)
    assert said(parse({"#ovens/2026-03-02.log": log})) == [("bo", lines[2])]


def test_a_log_in_another_alphabet_may_mix_its_code_page_with_utf_8(parse):
    lines = ["привет, как у вас дела", "печь снова не работает"] * 20
    log = b"".join(f"[10:01] <ann> {line}\n".encode("cp1251") for line in lines)
    messages = parse({"#ovens/2026-03-02.log": log + "[10:02] <bo> жаль\n".encode()})
    assert [message.content for message in messages] == [*lines, "жаль"]


@pytest.mark.parametrize(
    "saved", [lambda line: line.replace(" ", "\xa0", 7), lambda line: f"\x1b[1;32m{line}\x1b[0m"]
)
def test_a_log_copied_from_a_web_page_or_a_terminal(parse, saved):
    lines = ["--- Log opened Tue Mar 19 09:00:00 2024", "09:00 < ann> cold", "09:01 <bo> lit"]
    log = "".join(f"{saved(line)}\n" for line in lines)
    assert parse({"#ovens.log": log}) == parse({"#ovens.log": "\n".join(lines)}) != []


def test_a_few_accents_in_a_row_are_still_latin_1(parse):
    log = "[10:01] <ann> hyvää päivää, ääää\n".encode("latin-1")
    assert said(parse({"#ovens/2026-03-02.log": log})) == [("ann", "hyvää päivää, ääää")]


@pytest.mark.parametrize(
    ("name", "month"),
    [("Mar", 3), ("juil.", 7), ("marras", 11), ("lis", 11), ("čec", 7), ("мая", 5), ("3月", 3)],
)
def test_the_month_may_be_in_the_loggers_language(parse, name, month):
    log = f"--- Day changed Mo {name} 02 2026\n10:01 < ann> hi\n"
    assert clocks(parse({"#ovens.log": log})) == [f"2026-{month:02}-02 10:01:00"]
