import re
from datetime import date

import pytest

from benchmarks.encoding import MemoryEncodings
from stack_pipeline.analysis.search.index import index_day
from stack_pipeline.core.settings.analysis import EmbeddingSettings
from stack_pipeline.models.files import model_files
from stack_pipeline.pipeline.engine import embedder_for
from stack_pipeline.services.decide.turns import decide
from stack_pipeline.services.digest import build_digest
from stack_pipeline.services.finding.ask import ask
from stack_pipeline.services.finding.filters import Filters
from stack_pipeline.store.archive.messages import messages_by_day
from stack_pipeline.store.db.database import insert
from stack_pipeline.store.queries.search import index_rows
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.chat import analyse, record
from stack_pipeline_tests.services.told import Said, tell

CHAT = [
    Said("wiki1", "We will host the wiki on Linode.", "decision"),
    Said("wiki2", "We host the wiki on Hetzner instead.", "decision", day=3, closes="wiki1"),
    Said("av1", "Where is the spare projector kept?", "open_question", day=1),
    Said("av2", "haha again", day=1, author="Bo", to="av1"),
    Said("av3", "Third floor, blue cupboard", "answer", day=2, author="Cy", to="av1", closes="av1"),
    Said("gift1", "Do we have any plans for gift cards?", "open_question", day=4),
    Said("gift2", "We are parking the loyalty stamps until May", "decision", day=4, author="Bo"),
    Said("old1", "The next board meeting is on Tuesday 10 March at 7pm in the town hall", day=-730),
    Said("new1", "The board meeting is on 14 March at 6pm", day=5),
    Said("job1", "I'll order the paint", "action", day=5, author="Bo Li", owner="Bo Li"),
    Said("job2", "I'll book the van", "action", day=5, author="Cy", owner="Cy"),
    Said("oven1", "The oven keeps tripping the fuse", "key_point", day=1),
    Said(
        "oven2", "Found it: the oven shared a fuse with the kettle", "outcome", day=1, author="Bo"
    ),
    Said("oven3", "We will get the oven serviced every spring", "decision", day=2),
    Said("lease1", "We will offer Dunmore £900 a month for the lease", "decision", day=1),
    Said("lease2", "Dunmore has signed the lease at £950", "outcome", day=4, author="Bo"),
    Said("sign1", "So far 12 of the 50 members have signed the petition", "outcome", day=1),
    Said("sign2", "37 of 50 members have signed the petition now", "outcome", day=4, author="Bo"),
    Said("fee1", "Registration for the conference costs £240 each", day=2),
    Said("shop1", "We are opening the Leeds shop on 13 April", "announcement", day=2),
    Said("call1", "The next design call is in 1 hour", day=-700),
    Said("sold1", "We sold 80 hampers", "outcome", day=-75),
    Said("sold2", "We sold 15 hampers", "outcome", day=-40),
    Said("rain1", "We lost 9 market days to rain in January", "outcome", day=-25),
    Said("uk1", "Реліз мобільного застосунку перенесли на п'ятницю", day=6),
    Said("zh1", "我们星期三升级数据库服务器", day=7),
]


@pytest.fixture(scope="module", params=["local", "rules"])
def chat(request, tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("ask") / "workspace")
    workspace.change_settings({"engine": request.param})
    workspace.save_settings()
    tell(workspace, *CHAT)
    stack_of, embedder = {one.id: one.stack for one in CHAT}, embedder_for(workspace.settings)
    with workspace.database.write() as connection:
        rows = []
        for day, messages in messages_by_day(connection, date.min, date.max).items():
            indexed = index_day(
                day,
                messages,
                {m.key: stack_of[m.id] for m in messages},
                embedder,
                MemoryEncodings().of_texts,
            )
            rows += [row | {"day": day} for row in index_rows(indexed)]
        insert(connection, "search_index", rows)
    return workspace


def cited(answer):
    return [citation.message.id for citation in answer.citations]


def has_reader(chat):
    return chat.settings.uses_embeddings


@pytest.mark.parametrize(
    ("question", "first"),
    [
        ("Where did we decide to host the wiki?", ["wiki2"]),
        ("Do we host the wiki on Linode?", ["wiki2"]),
        ("Where do we keep the spare projector?", ["av3"]),
        ("When is the next board meeting?", ["new1"]),
        ("Why did the oven trip the fuse?", ["oven2"]),
        ("the Dunmore lease", ["lease2"]),
        ("What happened with the offer to Dunmore?", ["lease2"]),
        ("How many members have signed the petition?", ["sign2"]),
        ("How many hampers did we sell in December?", ["sold1"]),
        ("How many hampers did we sell in January?", ["sold2"]),
        ("How much is the confrence registration?", ["fee1"]),
        ("Коли реліз мобільного застосунку?", ["uk1"]),
        ("我们什么时候升级数据库？", ["zh1"]),
        ("What happened to the llama?", []),
        ("Коли виплатять зарплату?", []),
        ("What?", []),
    ],
)
def test_the_current_answer_leads_and_all_that_is_cited_is_quoted(chat, question, first):
    answer = ask(chat, question)
    assert cited(answer)[:1] == first
    quotations = re.findall(r"“(.*)” \[(\d)\]", answer.text)
    said = {one.id: one.text for one in CHAT}
    expected = {(said[id_], str(number)) for number, id_ in enumerate(cited(answer), 1)}
    assert set(quotations) == expected


@pytest.mark.parametrize(
    "question",
    [
        "When are we opening the Leeds shop?",
        "How much does registration for the conference cost?",
        "Where is the spare projector kept?",
    ],
)
def test_a_plain_answer_is_called_answered_only_by_the_reader(chat, question):
    assert ask(chat, question).status == ("answered" if has_reader(chat) else "not_found")


@pytest.mark.parametrize(
    ("question", "closest", "absent"),
    [
        ("When are we opening the shop in France?", "shop1", "France"),
        ("How much do the conference t-shirts cost?", "fee1", "t-shirts"),
        ("How much does the paint cost?", "job1", None),
        ("Who will service the oven?", "oven3", None),
    ],
)
def test_a_near_miss_is_shown_as_closest_and_never_as_the_answer(chat, question, closest, absent):
    answer = ask(chat, question)
    assert answer.status == "not_found"
    if has_reader(chat):  # Words alone may find too little to show.
        assert closest in cited(answer)[:3] and "These come closest:" in answer.text
    assert re.findall("never mentions “(.*?)”", answer.text) == ([absent] if absent else [])


def test_an_author_is_not_said_to_be_unmentioned(workspace):
    analyse(workspace, [record("a", 0, "I have ordered the paint", "Zofia")])
    text = ask(workspace, "Did Zofia order the turpentine?").text
    assert "The chat never mentions “turpentine”." in text


def test_an_open_question_is_called_unanswered(chat):
    answer = ask(chat, "Do we have plans for gift cards?")
    assert (answer.status, cited(answer)[:1]) == ("unanswered", ["gift1"])


def test_a_time_that_has_passed_is_not_the_next_one(chat):
    answer = ask(chat, "When is the next design call?")
    assert answer.status == "not_found" and "call1" in cited(answer)
    assert "has passed" in answer.text
    then = ask(chat, "When is the next design call?", Filters(until=date(2024, 4, 1)))
    assert cited(then) == ["call1"] and "has passed" not in then.text


def test_the_reply_gives_the_dates_of_the_period_that_it_looked_in(chat):
    assert ask(chat, "How many hampers did we sell in December?").text.startswith(
        "Period: 1–31 Dec 2025.\n"
    )
    elsewhere = ask(chat, "Where is the spare projector kept in December 2025?")
    assert not elsewhere.found and "Nothing on this was found in it." in elsewhere.text
    assert "av3" in cited(elsewhere) or not has_reader(chat)


def test_a_month_is_also_answered_by_a_later_message_that_names_it(chat):
    answer = ask(chat, "How many market days did we lose to rain in January?")
    assert cited(answer)[:1] == ["rain1"] and "Period" not in answer.text


@pytest.mark.parametrize("setting", ["embedding.folder", "ask.reader_folder"])
def test_without_the_reader_it_still_replies_and_says_what_to_set(workspace, tmp_path, setting):
    folders = {"embedding.folder": model_files(EmbeddingSettings()).weights.parent}
    workspace.change_settings({"engine": "local", setting: str(folders.get(setting, tmp_path))})
    analyse(workspace, [record("a", 0, "We are opening the Leeds shop on 13 April")])
    answer = ask(workspace, "When are we opening the Leeds shop?")
    assert cited(answer) == ["a"] and "ask.reader_folder" in answer.note


def test_a_period_gives_the_decision_of_that_time(chat):
    answer = ask(chat, "Where do we host the wiki?", Filters(until=date(2026, 3, 3)))
    assert cited(answer) == ["wiki1"]


def test_questions_with_no_subject_give_the_digest_and_the_lists(chat):
    lines = build_digest(chat, "last").lines
    assert lines
    assert set(cited(ask(chat, "What did I miss?"))) == {n.point.citations[0].id for n in lines}
    assert cited(ask(chat, "What are my actions?", reader="cy")) == ["job2"]
    assert cited(ask(chat, "What are Cy's open action items?")) == ["job2"]
    assert "--for NAME" in ask(chat, "What do I need to do?").note
    assert cited(ask(chat, "Any open questions?")) == ["gift1"]
    assert cited(ask(chat, "Що ми вирішили?")) == ["gift2", "wiki2", "wiki1", "oven3", "lease1"]


def test_decide_quotes_only_what_bears_on_the_question(chat):
    def advice(question):
        asked = decide(chat, question, "ann")
        return decide(chat, "I would ask the board first", "ann", to=asked.id)

    assert cited(advice("Should we host the wiki on Linode?")) == ["wiki2", "wiki1"]
    assert "nothing relevant" in advice("Should we hire?").text


def test_not_found_is_said_in_words_and_is_no_failure(stacks):
    outcome = stacks("ask", "Who fed the llama?")
    assert outcome.status == 0
    assert outcome.out.startswith("Not found")


def test_a_listed_point_is_one_plain_line_under_its_title(workspace):
    text = "I'll mend the [oven](https://a.example) :tada:\n\nDone [1]\n- soon"
    tell(workspace, Said("oven1", text, "action"))
    assert ask(workspace, "Any open actions?").text.split("\n")[2:] == [
        "About oven",
        "- Ana, 2 Mar 2026: “I'll mend the oven 🎉 Done [1] - soon” [1]",
    ]
