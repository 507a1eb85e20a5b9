"""Summaries of small chats, written as lines of `Name: text`."""

from benchmarks.topics import summary_of
from stack_pipeline_tests.chat import message


def chat(day, lines, **more):
    said = (line.split(": ", 1) for line in lines)
    return [
        message(f"{day}.{at}", 86_400 * day + 30 * at, text, author, **more)
        for at, (author, text) in enumerate(said)
    ]


def summary(*days):
    """Each day is a list of lines, or one string with `|` between its lines."""
    lines = (day.split("|") if isinstance(day, str) else day for day in days)
    return summary_of([chat(number, own) for number, own in enumerate(lines)])


def points(kind, *days):
    return [point for point in summary(*days).points if point.kind == kind]
