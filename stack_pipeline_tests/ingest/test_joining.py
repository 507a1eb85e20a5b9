"""One chat in two formats gives each message once, and two chats that share messages stay two."""

import os
from dataclasses import replace
from datetime import timedelta
from random import Random

import pytest

from stack_pipeline.core.errors import InputError
from stack_pipeline.ingest.formats.discord.message import Channel, posts
from stack_pipeline.ingest.importing import import_items, import_paths
from stack_pipeline.services.forgetting import find_subject, forget
from stack_pipeline.store.archive import places
from stack_pipeline.store.merge import merging
from stack_pipeline.store.merge.joining.joining import Joined
from stack_pipeline_tests.ingest import exports as x
from stack_pipeline_tests.ingest import two_formats as f

ROUNDS = int(os.environ.get("JOINING_ROUNDS", 1))
PAIRS = [
    (f.iphone, f.android),
    (f.iphone, f.other_android),
    (f.whatsapp_web, f.android),
    (f.discord_json, f.discord_csv),
    (f.discord_json, f.old_discord_csv),
    (f.telegram_json, f.telegram_html),
    (f.weechat, f.irssi),
    (f.messenger, f.messenger_encrypted),
    (f.records, f.local_spreadsheet),
    (f.records_with_ids, f.spreadsheet),
]


@pytest.fixture
def bring(workspace, tmp_path_factory):
    """Imports each set of files by itself, and gives the archive's messages."""
    x.with_empty_archive(workspace)

    def run(*exports, date_order=None):
        for files in exports:
            folder = x.write(tmp_path_factory.mktemp("export"), files)
            run.report = import_paths(workspace, [folder], date_order)
        return x.archived(workspace)

    return run


def texts(messages):
    return [message.content for message in messages]


def chats(messages):
    return len({message.conversation_id for message in messages})


@pytest.mark.parametrize("seed", range(ROUNDS))
@pytest.mark.parametrize("formats", PAIRS, ids=lambda pair: "+".join(n.__name__ for n in pair))
def test_any_order_and_split_gives_each_message_once(bring, formats, seed):
    random = Random(f"{formats[1].__name__} {seed}")
    chat = f.random_chat(random, random.choice([14, 20, 60]))
    while True:  # Only a stretch of talk in common can show that two names are one chat.
        start, end = sorted(random.choices(range(len(chat) + 1), k=2))
        plain = [one for one in chat[start:end] if not (one.mention or one.has_photo)]
        plain = [one for one in plain if one.text != "ok"]
        if min(sum(one.who == who for one in plain) for who in (0, 1)) > 2:
            break
        chat = f.random_chat(random, len(chat))
    early, late = random.sample(formats, 2)
    exports = random.sample([early(chat[:end]), late(chat[start:])], 2)
    if random.random() < 0.3:
        exports = [exports[0] | exports[1]]
    keys = {message.key for message in bring(exports[0])}
    messages = bring(*exports[1:], random.choice(formats)(chat))
    assert keys <= {message.key for message in messages}
    assert (bring.report.new, len(messages), chats(messages)) == (0, len(chat), 1)
    for message, one in zip(messages, chat, strict=True):
        assert message.content.endswith((one.text, "[attachment]"))


def test_a_handful_under_other_names_joins_and_says_so(bring):
    chat = f.dialogue(7)
    messages = bring(f.iphone(chat[:6]), f.other_android(chat[1:]))
    assert x.said(messages) == [(f.NAMES[one.who], one.text) for one in chat]
    assert x.clocks(messages)[6] == "2026-03-20 09:08:00"
    assert bring.report.joined == ["'Backstube' is the same chat as 'Ovens', and has joined it."]
    later = bring(f.other_android(f.dialogue(1, first=9)))
    assert (len(later), chats(later)) == (8, 1)


def test_ok_twice_in_a_minute_stays_two(bring):
    twice = [f.line(1, 10, 0, "ok"), f.line(2, 40, 0, "ok")]
    assert len(bring(f.iphone(twice[:1]), f.iphone(twice[1:]), f.android(twice))) == 2


def test_edits_and_deletions_reach_the_other_format(bring):
    chat = f.dialogue(5)
    later = [*chat[:3], replace(chat[3], text="no tray", is_edited=True)]
    later += [replace(chat[4], is_deleted=True)]
    messages = bring(f.iphone(chat), f.android(later), f.iphone(chat))
    assert texts(messages) == [one.text for one in later[:4]]


def test_a_deletion_does_not_take_its_neighbour(bring):
    chat = [f.line(1, 5, 0, "", is_deleted=True), f.line(2, 9, 0, "rye?", mention=1)]
    assert texts(bring(f.iphone(chat), f.android(chat))) == ["@Bo Birch rye?"]


def test_a_forgotten_person_stays_so_under_another_name(workspace, bring):
    chat = f.dialogue(8)
    bring(f.iphone(chat[:6]))
    forget(workspace, find_subject(workspace, person=["Ann Ash"])[0])
    assert x.said(bring(f.other_android(chat))) == [("Bo Birch", one.text) for one in chat[::2]]


def test_a_sync_takes_over_a_csv_but_not_what_was_forgotten(workspace, bring):
    chat = [*f.dialogue(2), f.line(3, 300, 0, "a secret", mention=1)]
    before = bring(f.discord_csv(chat))
    forget(workspace, find_subject(workspace, message=before[2].id)[0])
    records = f.discord_json(chat)["500000.json"]["messages"]
    items = [item for one in records for item in posts(one, Channel("4", "500000", "ovens"), {})]
    import_items(workspace, "discord", items, also=lambda connection: None)
    first, second = bring(f.discord_csv(chat))
    assert [(m.key, m.arrival) for m in (first, second)] == [(m.key, m.arrival) for m in before[:2]]
    assert (first.id, first.author) == ("discord-1000000000000000001", "Bo Birch")
    assert second.reply_to == first.id


def test_the_csv_of_a_thread_goes_into_that_thread(bring):
    chat = f.dialogue(3)
    thread = {"id": "600000", "type": "GuildPrivateThread", "categoryId": "500000"}
    table = f.discord_csv(chat, "Bakery - ovens - trays [600000]")
    messages = bring(table | f.discord_json(chat[:2], **thread))
    assert [(m.conversation_id, m.thread_id) for m in messages] == [
        ("discord-500000", "discord-600000")
    ] * 3


def test_a_private_chat_stays_private_under_its_new_id(workspace, bring):
    chat = f.dialogue(3)
    messages = bring(f.discord_csv(chat, "Direct Messages - bo"), f.discord_json(chat))
    assert [message.conversation_id for message in messages] == ["discord-500000"] * 3
    with workspace.database.read() as connection:
        assert places.load_privacy(connection, ["discord-500000"]) == {"discord-500000": True}


def test_loggers_whose_clocks_differ_a_little(bring):
    chat = [*f.dialogue(4), f.line(5, 358, 0, "ok"), f.line(6, 359, 0, "ok")]
    assert texts(bring(f.irssi(chat) | f.weechat(chat, late=20))) == [one.text for one in chat]


def test_conversations_that_share_messages_stay_apart(bring):
    news = [f.line(n, 70 * n, 0, f"the mill is shut on day {n}") for n in (2, 3, 4)]
    talk = [replace(one, text=f"flour {one.number}") for one in f.dialogue(5)]
    bridged = f.dialogue(6, first=20)
    files = [
        f.iphone(sorted([*news, *f.dialogue(5)], key=lambda one: one.at)),
        f.android(sorted([*news, *talk], key=lambda one: one.at), "Mill"),
        f.discord_json(bridged) | f.irssi(bridged) | f.irssi(bridged, "relay"),
        f.discord_csv(bridged, "Bakery - Text - news [700000]") | f.android(bridged, "Vans"),
    ]
    messages = bring(files[0] | files[2], files[1] | files[3])
    assert (len(messages), chats(messages)) == (2 * 8 + 5 * 6, 7)


def test_a_long_feed_does_not_make_two_groups_one(bring):
    feed = [f.line(n, 70 * n, 0, f"the mill is shut on day {n}") for n in range(1, 25)]
    ovens, mill = ([*feed[:9], f.line(0, 650, 1, text), *feed[9:]] for text in ("rye", "flour"))
    messages = bring(f.android(ovens) | f.android(mill, "Mill"))
    assert (len(messages), chats(messages)) == (50, 2)


def test_one_message_in_common_is_too_few_and_the_import_says_so(bring):
    chat = f.dialogue(5)
    assert len(bring(f.iphone(chat[:3]) | f.android(chat[2:], "Mill"))) == 6
    assert bring.report.joined[0].startswith("'Mill' has words that 'Ovens' has too")


def test_a_job_that_says_the_same_every_hour_is_no_other_zone(bring):
    job = [f.line(n, n, 0, f"backup of disk {n} is done") for n in (1, 2, 3)]
    assert len(bring(f.spreadsheet(job), f.spreadsheet(job, hours=1))) == 6


def test_the_other_date_order_is_refused_and_changes_nothing(workspace, bring):
    chat = [replace(one, at=one.at.replace(day=4)) for one in f.dialogue(4)]
    before = bring(f.iphone(chat), date_order="dmy")
    with pytest.raises(InputError, match=r"day and month swapped.*--date-order"):
        bring(f.android(chat), date_order="mdy")
    assert x.archived(workspace) == before


def test_correcting_the_zone_moves_all_of_a_joined_chat(workspace, bring):
    chat = f.dialogue(6)
    bring(f.iphone(chat[:4]), f.android(chat[2:]))
    workspace.change_settings({"timezone": "Europe/Berlin"})
    assert [message.created_at.hour for message in bring(f.iphone(chat))] == [8] * 6


def test_a_chat_that_is_already_doubled_gets_no_worse(bring, monkeypatch):
    chat = f.dialogue(8)
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(merging, "join_posts", lambda connection: Joined())
        assert len(bring(f.iphone(chat[:5]) | f.android(chat[:5]))) == 10
    assert len(bring(f.android(chat), f.iphone(chat))) == 13
    assert "seems to hold messages of 'Ovens' twice" in bring.report.joined[0]


INVITATION = [
    f.line(1, 5, 0, "Party at mine on Saturday, 8pm"),
    f.line(2, 15, 0, "Are you coming?"),
]


def later(lines, **span):
    return [replace(one, at=one.at + timedelta(**span)) for one in lines]


def in_folder(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def bare_iphone(lines):
    rows = (f"[{one.at:%d/%m/%Y, %H:%M:%S}] {f.NAMES[one.who]}: {one.text}\n" for one in lines)
    return {"_chat.txt": "".join(rows)}


def talk(random, label, start, people):
    """A few lines that no other file has, from `start` seconds on."""
    seconds = sorted(random.sample(range(start, start + 600), random.choice([0, 1, 4])))
    return [f.line(at, at, random.choice(people), f"{label} says {at}") for at in seconds]


def files_of_a_routine(random, write):
    """Two or three files of one chat, which each end or begin with the same talk."""
    seconds = range(1200, 1500, random.choice([20, 30, 60]))[: random.choice([1, 2, 5, 8])]
    people = random.choice([1, 2])
    routine = [
        f.line(at, at, n % people, f"step {n} of the backup") for n, at in enumerate(seconds)
    ]
    hours = random.choice([1, 1.5, 12, 23])
    for n in range(random.choice([2, 3])):
        lines = [*talk(random, n, 0, [0, 1]), *routine, *talk(random, n, 1800, [0, 1])]
        lines = [
            replace(one, number=one.number + 9000 * n) for one in later(lines, hours=n * hours)
        ]
        yield write, lines


def files_of_a_broadcast(random, writers):
    """Two chats of one person, who sends both the same lines and gets the same short answer."""
    lines = [f.line(n, 700 + n, 0, f"the mill is shut on day {n}") for n in range(1, 7)]
    lines = lines[: random.choice([1, 2, 6])]
    answers = random.choice([[], ["Yes"], ["Happy new year!"]])
    for who, write in zip((1, 2), writers, strict=True):
        own = [*later(lines, seconds=who), *(f.line(9, 790, who, text) for text in answers)]
        own = [*talk(random, who, 0, [0, who]), *own, *talk(random, who, 900, [0, who])]
        yield (
            write,
            [*own, f.line(2000, 2000, who, f"only {who} says this")]
            if who == 2 or not answers
            else own,
        )


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_files_that_share_or_repeat_talk_lose_nothing(bring, seed):
    random = Random(seed)
    writers = {
        "iphone": f.iphone,
        "android": f.android,
        "irssi": f.irssi,
        "weechat": lambda lines, name: {f"#{name}.log": f.weechat(lines).popitem()[1]},
        "records": f.records,
        "records with ids": lambda lines, name: f.records(lines, name, has_ids=True),
        "discord": lambda lines, name: f.discord_json(lines, id=name[1:], name=name),
        "old discord": lambda lines, name: f.discord_csv(lines, name, "%d-%b-%y %I:%M %p"),
    }
    pairs = [("iphone", "android"), ("android", "android"), ("discord", "old discord")]
    pairs += [("old discord", "old discord")]
    cases = [files_of_a_routine(random, write) for write in writers]
    cases += [files_of_a_broadcast(random, random.sample(pair, 2)) for pair in pairs]
    imports, expected = [{}, {}], []
    for case, files in enumerate(cases):
        for number, (write, lines) in enumerate(files):
            name = f"c{500000 + 10 * case + number * (case >= len(writers))}"
            lines = later(lines, days=4 * case)
            random.choice(imports).update(in_folder(number, writers[write](lines, name)))
            expected += [(name, f"{one.at:%F %R}", f.NICKS[one.who], one.text) for one in lines]
    messages = bring(*filter(None, imports), date_order="dmy")
    assert sorted(
        (m.conversation_name, f"{m.created_at:%F %R}", m.author.split()[0].lower(), m.content)
        for m in messages
    ) == sorted(expected)


def test_talk_that_is_said_again_beside_a_real_overlap_stays(bring):
    again = [f.line(1, 5, 0, "starting the backup now"), f.line(2, 25, 1, "thanks, watching it")]
    shared = later(f.dialogue(3), hours=2)
    messages = bring(f.iphone([*again, *shared]) | f.android([*shared, *later(again, hours=5)]))
    assert [message.created_at.hour for message in messages] == [9, 9, 11, 11, 11, 14, 14]


def test_an_invitation_and_a_yes_do_not_make_two_chats_one(bring):
    bo = [*later(f.dialogue(6), days=-1), *INVITATION, f.line(3, 70, 1, "Yes")]
    cy = [*INVITATION, f.line(3, 80, 2, "Yes"), f.line(4, 900, 2, "do not ask Bo")]
    messages = bring(f.iphone(bo, "Bo") | f.android(cy, "Cy"))
    assert x.said([m for m in messages if m.conversation_name == "Cy"]) == [
        (f.NAMES[one.who], one.text) for one in cy
    ]


def test_a_private_log_does_not_go_into_a_channel(bring):
    (query,) = f.irssi([*INVITATION, f.line(3, 300, 2, "the password is rye")]).values()
    channel = f.irssi([f.line(0, -900, 1, "morning"), *INVITATION])
    messages = bring(channel, {"cy.log": query, "cy_2026-03-20.log": query})
    assert [m.conversation_name for m in messages if "password" in m.content] == ["cy"]
    assert len(messages) == 6


def test_a_cut_from_messenger_is_known_by_its_milliseconds(workspace, bring):
    chat = f.dialogue(9)
    before = bring(f.messenger(chat))
    forget(workspace, find_subject(workspace, message=before[4].id)[0])
    (whole,) = f.messenger(chat[::4]).values()
    messages = bring({"cut.json": {"messages": whole["messages"]}})
    assert texts(messages) == [one.text for one in [*chat[:4], *chat[5:]]]


def test_phones_write_a_document_and_a_place_differently(bring):
    place = "https://maps.google.com/?q=1.0,2.0"
    iphone = (
        "\u200e[20/03/2026, 09:00:10] Ann: menu.pdf • \u200e2 pages \u200edocument omitted\n"
        f"\u200e[20/03/2026, 09:01:10] Bo: \u200eLocation: {place}\n"
    )
    android = (
        "20/03/2026, 09:00 - Ann: menu.pdf (file attached)\nmenu.pdf\n"
        f"20/03/2026, 09:01 - Bo: location: {place}\n"
    )
    messages = bring({"WhatsApp Chat - Bo.txt": iphone, "WhatsApp Chat with Bo.txt": android})
    assert texts(messages) == ["[attachment]\nmenu.pdf • 2 pages", f"Location: {place}"]


def test_little_or_repeated_talk_joins_under_another_name(bring):
    turns = [f.line(1, 5, 0, "Did you take your pills?"), f.line(2, 75, 1, "Yes I did")]
    routine = [one for day in range(4) for one in later(turns, days=day)]
    photos = [f.line(n, 40 * n, n % 2, "", has_photo=True) for n in range(1, 9)]
    photos = later([f.line(0, 5, 0, "Holiday"), *photos], days=7)
    two = later([f.line(1, 5, 0, "Rye today?"), f.line(2, 75, 1, "Yes")], days=9)
    files = f.iphone(routine, "A") | f.iphone(photos, "B") | bare_iphone(two)
    messages = bring(files, f.android(routine, "C") | f.android(photos, "D") | f.android(two, "E"))
    assert (len(messages), chats(messages)) == (19, 3)


def test_a_file_that_may_be_the_same_chat_is_refused_until_it_is_named(bring):
    chat = [*INVITATION, f.line(3, 70, 1, "Yes")]
    bring(f.android(chat, "Ann", ("Annie", "Bobo")))
    with pytest.raises(InputError, match=r"rename its file to 'WhatsApp Chat - Ann\.txt'"):
        bring(bare_iphone(chat))
    assert len(bring({"WhatsApp Chat - Ann.txt": bare_iphone(chat)["_chat.txt"]})) == 3
