"""A writer for the stand-in with no judgement: it retells messages, and its judge agrees.

server.answer = Scribe(doubts="Postgres 17", digest=Status(500))
"""

import re

from stack_pipeline_tests.claude_answers import (
    cases_of,
    new_lines_of,
    purpose_of,
    statements_of,
)
from stack_pipeline_tests.claude_stand_in import minimal

RETOLD, OBJECTION = "We hear: ", "nobody said that"
_KINDS = {"Decision": "decision", "I'll": "action"}  # by how a message begins


def shown(body):
    """The messages of a request, but for those that are only background."""
    return new_lines_of(body["messages"][-1]["content"])


def sent(server, purpose):
    return [body for body in server.requests if purpose_of(body) == purpose]


def retold(line):
    """A statement with its evidence word for word, and the date that the message gives."""
    day = re.search(r"\d{4}-\d\d-\d\d|$", line.text)[0]
    return {"evidence": line.evidence, "text": RETOLD + line.text[:120], "date": day}


def citing(words, text):
    """Makes a statement from the shown message that has these words, once the request is known."""

    def statement(body):
        (line,) = (line for line in shown(body) if words in line.text)
        return {"evidence": [{"n": line.number, "quote": words}], "text": text}

    return statement


def answering(*statements, found=True, **more):
    """Answers a request of `ask` with statements from `citing`."""
    return lambda body: {"found": found, "statements": [one(body) for one in statements]} | more


def looking(*lookups, keep=()):
    return {"lookups": list(lookups), "keep": list(keep)}


def each_case(answer):
    """Answers a request from a function of one case's text, which gives a record or None."""
    return lambda body: {
        "answers": [
            {"case": n} | own for n, text in cases_of(body).items() if (own := answer(text))
        ]
    }


def update(text):
    """A point for each of the first messages, whose kind is told by how it begins."""
    lines = new_lines_of(text)
    points = [
        retold(line) | {"kind": _kind(line.text), "matters": 3, "owner": line.author}
        for line in lines[:4]
    ]
    title = "" if text.startswith("Title: ") else f"On {lines[0].text[:30]}"
    return {"title": title, "points": points, "closed": [], "summary": ""}


def _kind(text):
    return next((kind for start, kind in _KINDS.items() if text.startswith(start)), "key_point")


def retelling(body):
    topics = [
        {"title": f"Item {line.number}", "matters": 2, "statements": [said | {"kind": kind}]}
        for line in shown(body)[:12]
        for said in [retold(line)]
        for kind in ["upcoming" if said["date"] else "news"]
    ]
    return {"topics": topics}


class Scribe:
    """Finds false what matches `doubts`. Any purpose can be given another answer, by its name."""

    def __init__(self, doubts=None, **answers):
        self._doubts = doubts
        own = {
            "summaries": each_case(update),
            "check": each_case(self._verdicts),
            "digest": retelling,
        }
        self._answers = own | answers

    def __call__(self, body):
        answer = self._answers.get(purpose_of(body), minimal)
        return answer(body) if callable(answer) else answer

    def _verdicts(self, text):
        asked = statements_of(text)
        false = [n for n, said in asked.items() if self._doubts and re.search(self._doubts, said)]
        return {
            "false": [{"statement": n, "why": OBJECTION} for n in false],
            "true": [n for n in asked if n not in false],
        }
