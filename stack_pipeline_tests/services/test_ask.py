import re

import pytest

from stack_pipeline.services.digest import build_digest, list_points
from stack_pipeline_tests.chat import analyse, record, sample_records

DAY = 86_400


@pytest.fixture(params=["local", "rules"])
def chat(request, workspace):
    workspace.change_settings({"engine": request.param})
    workspace.save_settings()
    analyse(
        workspace,
        [
            record("old", 0, "Decision: we will host the wiki on Linode.", thread_id="old"),
            record("q", DAY, "Where is the spare projector kept?", "bob", thread_id="q"),
            record("a", DAY + 600, "Third floor, blue cupboard", "cy", thread_id="q"),
            record(
                "new",
                3 * DAY,
                "Change of plan: we decided to host the wiki on Hetzner instead of Linode.",
                thread_id="old",
            ),
            record("uk", 5 * DAY, "Реліз мобільного застосунку перенесли на п'ятницю"),
            record("zh", 7 * DAY, "我们星期三升级数据库服务器"),
        ],
    )


def test_answers_are_the_current_decision_the_reply_or_nothing(chat, stacks):
    def cited(*question):
        answer = stacks("ask", *question, "--json").json
        return answer["message_ids"] if answer["found"] else []

    assert cited("Where did we decide to host the wiki?")[0] == "new"
    assert cited("What have we decided lately?")[0] == "new"
    assert cited("Do we host the wiki on Linode?")[0] == "new"
    assert cited("Where did we decide to host the wiki?", "--until", "2026-03-03") == ["old"]
    assert cited("Where do we keep the spare projector?")[:2] == ["a", "q"]
    assert cited("Коли реліз мобільного застосунку?") == ["uk"]
    assert cited("我们什么时候升级数据库？") == ["zh"]
    for absent in ("Who paid the wiki's trademark lawyer?", "Коли виплатять зарплату?", "What?"):
        assert cited(absent) == []


def test_the_samples_reversed_decision_is_given_as_it_stands(analysed, stacks):
    answer = stacks("ask", "What did we decide about the order cutoff?", "--json").json
    assert "back to 8pm" in answer["answer"].split("\n")[0]
    content = {one["id"]: " ".join(one["content"].split()) for one in sample_records()}
    quotations = re.findall(r"“(.*)” \[(\d)\]", answer["answer"])
    assert len(quotations) == len(answer["message_ids"])
    for text, number in quotations:
        assert text.strip("…") in content[answer["message_ids"][int(number) - 1]]


def test_a_question_that_nobody_answered_is_told_apart(analysed, stacks):
    answer = stacks("ask", "What did we decide about gift cards?", "--json").json
    assert (answer["status"], answer["found"]) == ("unanswered", False)
    assert "gift card" in answer["answer"]


def test_of_two_answers_the_current_one_leads(workspace, stacks):
    old = record("old", 0, "The next board meeting is on Tuesday 10 March at 7pm in the town hall")
    analyse(workspace, [old, record("new", 730 * DAY, "The board meeting is on 14 March at 6pm")])
    assert (
        stacks("ask", "When is the next board meeting?", "--json").json["message_ids"][0] == "new"
    )


def test_not_found_is_said_in_words_and_is_no_failure(stacks):
    outcome = stacks("ask", "Who fed the llama?")
    assert outcome.status == 0
    assert outcome.out.startswith("Not found")


def test_an_answer_that_came_days_after_the_replies_is_quoted(workspace, stacks):
    workspace.change_settings({"engine": "rules"})
    workspace.save_settings()
    lines = ["Has anyone seen the spare car keys?", "haha again", "typical", "good luck"]
    lines.append("The keys are in my coat, sorry!")
    said = enumerate(lines)
    analyse(workspace, [record(f"m{n}", n * DAY, text, f"p{n}", thread_id="t") for n, text in said])
    assert stacks("ask", "Where are the spare car keys?", "--json").json["message_ids"][0] == "m4"


def test_questions_with_no_subject_give_the_digest_and_the_lists(analysed, stacks):
    def cited(*question):
        return stacks("ask", *question, "--json").json["message_ids"]

    digest = build_digest(analysed, "last")
    assert set(cited("What did I miss?")) == {one.point.citations[0].id for one in digest.lines}
    actions = [
        one.point.citations[0].id for one in list_points(analysed, "action", None, "Tunde").points
    ]
    assert actions and cited("What are my actions?", "--for", "tunde") == actions[:10]
    assert cited("What are Tunde's open action items?") == actions[:10]
    assert "--for NAME" in stacks("ask", "What do I need to do?").err
    assert "unanswered question" in stacks("ask", "Any open questions?").out
    assert cited("What happened to the llama?") == []


def test_the_latest_decisions_can_be_asked_for_in_other_languages(chat, stacks):
    assert stacks("ask", "Що ми вирішили?", "--json").json["message_ids"][0] == "new"
