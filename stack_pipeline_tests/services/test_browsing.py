from datetime import date

import pytest

from stack_pipeline.core.errors import InputError, NotFoundError
from stack_pipeline.ingest.importing import import_records
from stack_pipeline.services.finding.browsing import list_channels, list_people, read_messages
from stack_pipeline.services.finding.filters import Filters
from stack_pipeline.services.finding.search import search
from stack_pipeline.store.sharing import seen_by
from stack_pipeline_tests.chat import analyse, record

DAY = 86_400
NOTICE = "Opened bug {0} on the oven https://bugs.example.com/{0}"
CHAT = [
    record("q", 0, "Is the oven repaired yet?", "Ann Lee", thread_id="q"),
    record("a", 60, "Yes, the oven works", "Bob Ray", thread_id="q", reply_to="q"),
    record("bot", 120, "The oven is at 200 degrees", "Sensor", is_bot=True),
    record("key", DAY, "The till's password is hunter2-Xk9!", "Ann"),
    record("pay", 2 * DAY, "Our oven budget", "Cy", conversation_name="board", is_private=True),
    *(
        record(f"feed{n}", 3 * DAY + n, NOTICE.format(n), "tracker", conversation_name="bugs")
        for n in range(6)
    ),
]


@pytest.fixture
def chat(workspace):
    analyse(workspace, CHAT)
    return workspace


def ids(page):
    return [one.message.id for one in page.items]


def test_messages_are_paged_in_order_by_filter_or_stack(chat):
    page = read_messages(chat, Filters(), limit=2, offset=1)
    assert (ids(page), page.total) == (["a", "bot"], 11)
    reply = page.items[0]
    assert (reply.message.thread_id, reply.message.reply_to) == ("q", "q")
    assert ids(read_messages(chat, Filters(person="ann lee"))) == ["q", "key"]
    assert ids(read_messages(chat, Filters(person="Ann"), reply.stack_id)) == ["q"]
    day = date(2026, 3, 3)
    assert ids(read_messages(chat, Filters(since=day, until=day))) == ["key"]
    import_records(chat, [record("late", 9 * DAY)])
    [late] = read_messages(chat, Filters(), offset=11).items
    assert (late.message.id, late.stack_id) == ("late", None)
    with pytest.raises(InputError, match="offset"):
        read_messages(chat, Filters(), offset=10**30)


def test_bots_and_feeds_are_marked_and_can_be_left_out(chat):
    def found(query, filters):
        return {m.id for hit in search(chat, query, filters).hits for m in hit.messages}

    people = Filters(without_bots=True)
    assert ids(read_messages(chat, people)) == ["q", "a", "key", "pay"]
    assert {"bot", "feed0"} < found("oven", Filters())
    assert found("oven", people) == {"q", "a", "pay"} == found("", people) - {"key"}
    assert [(p.name, p.message_count, p.is_bot) for p in list_people(chat).items] == [
        ("tracker", 6, True),
        ("Ann Lee", 2, False),
        ("Bob Ray", 1, False),
        ("Cy", 1, False),
        ("Sensor", 1, True),
    ]
    assert list_people(chat, people).total == 3
    assert [(c.name, c.people, c.is_feed) for c in list_channels(chat).items] == [
        ("board", 1, False),
        ("general", 3, False),
        ("bugs", 0, True),
    ]


def test_a_view_keeps_what_it_withholds_out_of_texts_counts_and_names(chat):
    view = seen_by(chat, "mcp")
    page = read_messages(view, Filters(without_bots=True))
    assert (ids(page), page.total) == (["q", "a", "key"], 3)
    assert "hunter2" not in page.items[-1].message.content
    assert [one.name for one in list_channels(view).items] == ["general", "bugs"]
    assert list_people(view).total == 4
    for filters in (Filters(person="Cy"), Filters(conversation="board")):
        with pytest.raises(NotFoundError):
            read_messages(view, filters)


def test_an_empty_workspace_lists_nothing(workspace):
    filters = Filters(without_bots=True)
    pages = [read(workspace, filters) for read in (read_messages, list_channels, list_people)]
    assert [page.total for page in pages] == [0, 0, 0]
