import pytest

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
        assert answer["found"] == bool(answer["message_ids"])
        return answer["message_ids"]

    assert cited("Where did we decide to host the wiki?") == ["new", "old"]
    assert cited("What have we decided lately?")[0] == "new"
    assert cited("Do we host the wiki on Linode?")[0] == "new"
    assert cited("Where did we decide to host the wiki?", "--until", "2026-03-03") == ["old"]
    assert cited("Where do we keep the spare projector?") == ["q", "a"]
    assert cited("Коли реліз мобільного застосунку?") == ["uk"]
    assert cited("我们什么时候升级数据库？") == ["zh"]
    for absent in ("Who paid the wiki's trademark lawyer?", "Коли виплатять зарплату?", "What?"):
        assert cited(absent) == []


def test_the_samples_reversed_decision_is_given_as_it_stands(analysed, stacks):
    answer = stacks("ask", "What did we decide about the order cutoff?", "--json").json
    assert "back to 8pm" in answer["answer"].split("\n")[0]
    content = {one["id"]: " ".join(one["content"].split()) for one in sample_records()}
    for line, id_ in zip(answer["answer"].split("\n"), answer["message_ids"], strict=True):
        assert line.partition("“")[2].rpartition("”")[0].strip("…") in content[id_]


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
    assert "m4" in stacks("ask", "Where are the spare car keys?", "--json").json["message_ids"]


def test_a_question_for_the_digest_is_pointed_there(stacks):
    assert "stacks digest" in stacks("ask", "What did I miss?").err
    assert "stacks digest" not in stacks("ask", "What happened to the llama?").err


def test_the_latest_decisions_can_be_asked_for_in_other_languages(chat, stacks):
    assert stacks("ask", "Що ми вирішили?", "--json").json["message_ids"] == ["new"]
