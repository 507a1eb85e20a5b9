import pytest

from stack_pipeline.core.errors import InputError
from stack_pipeline_tests.ingest.exports import clocks, said, zipped

MARK = "\u200e"


@pytest.mark.parametrize(
    ("stamp", "clock"),
    [
        ("3/14/24, 9:05\u202fPM - ", "21:05:00"),
        ("3/14/24, 12:05 AM - ", "00:05:00"),
        ("14/03/2024, 12:05 pm - ", "12:05:00"),
        ("2024-03-14, 9:05 p.m. - ", "21:05:00"),
        ("2024-03-14 21 h 05 - ", "21:05:00"),
        ("14/3/2024 9:05 p.\u00a0m. - ", "21:05:00"),
        ("14-03-2024 21:05 - ", "21:05:00"),
        ("14/03/24 21.05 - ", "21:05:00"),
        ("14.3.2024 klo 9.05 - ", "09:05:00"),
        ("14.03.24, 9:05 abends - ", "21:05:00"),
        ("14/03/2024 9:05 da noite - ", "21:05:00"),
        ("14.03.2024 ÖS 9:05 - ", "21:05:00"),
        ("14/3/24, 9:05 μ.μ. - ", "21:05:00"),
        ("14.03.24 г., 9:05 ч. - ", "09:05:00"),
        ("14/3/2567 21:05 - ", "21:05:00"),
        ("2024. 3. 14. 오후 9:05 - ", "21:05:00"),
        ("2024년 3월 14일 오전 12:05 - ", "00:05:00"),
        ("2024/3/14 晚上9:05 - ", "21:05:00"),
        ("2024/3/14 中午12:05 - ", "12:05:00"),
        ("2024/3/14 凌晨12:05 - ", "00:05:00"),
        ("\u200f١٤\u200f/٣\u200f/٢٠٢٤، ٩:٠٥ م - ", "21:05:00"),
        ("[14.03.24, 21:05:10] ", "21:05:10"),
        ("[3/14/24, 9:05:10\u2009PM] ", "21:05:10"),
        ("[2024/3/14 下午9:05:10] ", "21:05:10"),
        ("14/03/2024, 21:05:10: ", "21:05:10"),
        ("3/14/24, 9:05:10 PM: ", "21:05:10"),
    ],
)
def test_stamps_of_each_locale(parse, stamp, clock):
    messages = parse({"chat.txt": f"{stamp}Ann-Marie 🍞: at 6:30: rye - or not\n"})
    assert clocks(messages) == [f"2024-03-14 {clock}"]
    assert said(messages) == [("Ann-Marie 🍞", "at 6:30: rye - or not")]


def android(*bodies):
    return "".join(f"14/03/2024, 10:{n:02} - {body}\n" for n, body in enumerate(bodies))


def ios(*bodies):
    return "".join(f"[14/03/2024, 10:{n:02}:00] {body}\r\n" for n, body in enumerate(bodies))


def test_android_notices_are_left_out_even_with_a_colon(read):
    chat = android(
        "Ann created group “Plan: B”",
        'Ann changed the subject from "a" to "b: c"',
        "Ann added you to a group in the community: Mill",
        "Ann hat die Gruppe „Plan: B“ erstellt.",
        'Robert "Bob" Ash: hi',
        "Maria de la Cruz: hola",
        "~\u202fCy: <div>",
        "Ann: This message was deleted",
        "Ann: Diese Nachricht wurde gelöscht.",
        "Ann: hi @\u2068Bo\u2069 <Se editó este mensaje.>",
        "Ann: IMG-20240314-WA0001.jpg (file attached)\nthe crust",
        "Ann: see main.py (line 4)",
    )
    assert said(read({"chat.txt": chat})) == [
        ('Robert "Bob" Ash', "hi"),
        ("Maria de la Cruz", "hola"),
        ("Cy", "<div>"),
        ("Ann", "hi @Bo"),
        ("Ann", "[attachment: IMG-20240314-WA0001.jpg]\nthe crust"),
        ("Ann", "see main.py (line 4)"),
    ]


def test_ios_notices_are_told_from_media_and_polls(read):
    chat = ios(
        f"Ovens: {MARK}Messages and calls are end-to-end encrypted.",
        f"Ann: {MARK}Ann changed the group name to “Plan: B”",
        f"Ann: {MARK}Missed voice call, {MARK}Tap to call back",
        f"Ann: {MARK}image absente",
        f"Ann: the crust {MARK}<attached: 00000002-PHOTO.jpg>",
        f"Ann: {MARK}video omitted\nit rose more than ever {MARK}<This message was edited>",
        f"Ann: {MARK}POLL:\nRye?\n{MARK}OPTION: Yes",
        f"Ann: {MARK}Location: https://maps.example/?q=1,2",
        f"Ann: {MARK}You deleted this message.",
    )
    messages = read({"_chat.txt": chat + f"{MARK}[14/03/2024, 11:00:00] Bo: {MARK}mynd sleppt"})
    assert [message.content for message in messages] == [
        "[attachment]",
        "[attachment: 00000002-PHOTO.jpg]\nthe crust",
        "[attachment]\nit rose more than ever",
        "POLL:\nRye?\nOPTION: Yes",
        "Location: https://maps.example/?q=1,2",
        "[attachment]",
    ]
    assert messages[0].conversation_name == "Ovens"


def test_dates_and_pasted_stamps_inside_a_message_stay_in_it(parse):
    text = "plan:\n\n15/03/2024 fair\n16.03.24 10:00 - setting up\n[13/03/2024, 09:00:00] Bo: old"
    assert said(parse({"chat.txt": android(f"Ann: {text}")})) == [("Ann", text)]


@pytest.mark.parametrize(
    ("dates", "first"),
    [
        (["01/02/24", "13/02/24"], "2024-02-01"),
        (["01/02/24", "01/13/24"], "2024-01-02"),
        (["11/01/24", "01/02/24"], "2024-01-11"),
        (["01/11/24", "02/01/24"], "2024-01-11"),
        (["24/03/14", "24/03/15", "24/03/17"], "2024-03-14"),
    ],
)
def test_the_whole_file_settles_the_order_of_day_and_month(parse, dates, first):
    chat = "".join(f"{date}, 10:00 - Ann: hi\n" for date in dates)
    assert clocks(parse({"chat.txt": chat}))[0] == f"{first} 10:00:00"


def test_dates_that_stay_ambiguous_need_the_option(parse):
    files = {"chat.txt": "03/04/2024, 10:00 - Ann: hi\n"}
    with pytest.raises(InputError, match="--date-order"):
        parse(files)
    assert clocks(parse(files, date_order="mdy")) == ["2024-03-04 10:00:00"]


def test_an_unknown_word_for_the_half_of_the_day_is_not_guessed(read):
    with pytest.raises(InputError, match="24-hour"):
        read({"chat.txt": "14/03/2024, 9:05 yb - Ann: hi\n"})


def test_the_hour_that_repeats_in_autumn_keeps_its_order(parse):
    chat = "".join(f"27/10/2024, {t} - Ann: hi\n" for t in ("02:50", "02:10", "02:55", "03:05"))
    times = [clock[11:16] for clock in clocks(parse({"chat.txt": chat}, "Europe/Berlin"))]
    assert times == ["00:50", "01:10", "01:55", "02:05"]


@pytest.mark.parametrize(
    "name",
    [
        "WhatsApp Chat with Ovens (2).txt",
        "WhatsApp Chat - Ovens/_chat.txt",
        "WhatsApp-Chat mit Ovens.TXT",
        "WhatsApp-keskustelu henkilön Ovens kanssa.txt",
        "Conversa do WhatsApp com Ovens.txt",
        "Чат WhatsApp с Ovens.txt",
        "Ovens님과의 WhatsApp 대화.txt",
    ],
)
def test_the_file_names_the_chat(parse, name):
    assert parse({name: android("Ann: hi")})[0].conversation_name == "Ovens"


def test_attached_files_are_not_imported_whatever_they_hold(read):
    files = {
        "chat.txt": android("Ann: old.txt (file attached)", "Ann: box.zip (file attached)"),
        "old.txt": android("Eve: another chat"),
        "box.zip": b"PK\x03\x04 cut short",
        "00000003-list.csv": "created_at,content\n2024-01-01,row\n",
    }
    assert [message.author for message in read({"a.zip": zipped(files)})] == ["Ann", "Ann"]


def test_a_chat_is_not_mistaken_for_an_attachment(parse):
    files = {"a.txt": android("Ann: a.txt (file attached)"), "20240314-b.txt": android("Bo: hi")}
    assert [message.author for message in parse(files)] == ["Ann", "Bo"]


def test_people_are_not_mistaken_for_the_app(parse):
    kept = [
        ("mum and dad at the lake", "use <edit mode>"),
        ("mum and dad at the lake", "<social media plan>"),
        ("Our Big Tom 6'2\"", "this message was deleted"),
    ]
    notices = ["Ann님이 '계획: B' 그룹을 만들었습니다.", "Ann: Missed voice call"]
    assert said(parse({"chat.txt": android(*notices, *map(": ".join, kept))})) == kept


def test_text_above_the_first_stamp_is_set_aside(read):
    messages = read({"chat.txt": "the end of a cut message\n" + android("Ann: hi")})
    assert (said(messages), read.report.set_aside) == ([("Ann", "hi")], 1)


def test_a_log_attached_on_ios_is_not_imported(parse):
    files = {"_chat.txt": ios(f"Ann: {MARK}<attached: old.txt>"), "old.txt": android("Eve: hi")}
    assert said(parse(files)) == [("Ann", "[attachment: old.txt]")]


def test_an_id_does_not_depend_on_where_the_export_begins(parse):
    lines = [f"14/03/2026, 10:00 - Ann: {text}\n" for text in ("a", "ok", "ok")]
    whole, tail = ([m.id for m in parse({"chat.txt": "".join(lines[n:])})] for n in (0, 1))
    assert (whole[1:], len(set(whole))) == (tail, 3)
