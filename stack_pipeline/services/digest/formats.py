"""Renders a digest as text, Markdown, HTML or JSON. Chat text is escaped in each."""

import re
from dataclasses import asdict
from importlib.resources import files
from itertools import groupby
from operator import attrgetter
from typing import Any

from stack_pipeline.services.digest import newsletter, wording
from stack_pipeline.services.digest.records import Digest, DigestPoint, ListedPoint, PointList
from stack_pipeline.services.digest.terminal import as_text

__all__ = ["as_html", "as_json", "as_markdown", "as_text", "escape_markdown", "listed_json"]

_MARKDOWN_SIGN = re.compile(r"[\\`*_\[\]<>#|~&$]|^[-+=]")
_LIST_NUMBER = re.compile(r"^(\d+)(?=[.)](?: |$))")
_PRIVATE = ("key", "period", "entries", "feed_ids", "as_of", "most_lines", "choices", "most_main")


def as_markdown(digest: Digest) -> str:
    blocks = [f"# {wording.heading(digest)}", escape_markdown(wording.overview(digest))]
    for section, own in groupby(newsletter.parts(digest), attrgetter("section")):
        blocks.append(section and f"## {escape_markdown(section)}")
        blocks += map(_part_as_markdown, own)
    return "\n\n".join(filter(None, [*blocks, escape_markdown(newsletter.footer(digest))]))


def _part_as_markdown(part: newsletter.Part) -> str:
    def sentence(one: newsletter.Sentence) -> str:
        source = escape_markdown(one.link_text if one.url else one.source)
        source = f"[{source}]({one.url})" if one.url else source
        label = one.label and f"**{escape_markdown(one.label)}:** "
        return label + _with_links(one.text) + (source and f" ({source})")

    sentences = [f" {newsletter.REPLY} ".join(map(sentence, row)) for row in part.rows]
    body = " ".join(sentences) if part.is_paragraph else "\n".join(f"- {one}" for one in sentences)
    level = "###" if part.section else "##"
    return f"{level} {escape_markdown(part.heading)}\n\n{body}" if part.heading else body


def _with_links(text: str) -> str:
    """Escape a line but for its web addresses, which become links that show where they lead."""
    return "".join(
        f"<{wording.safe_address(piece)}>" if is_address else _escape(piece)
        for piece, is_address in newsletter.pieces(text)
    )


def section_as_markdown(section: wording.Section, within: PointList) -> str:
    def bullet(point: DigestPoint) -> str:
        label = escape_markdown(wording.label(point, section.kind))
        cited = "; ".join(
            f"[{escape_markdown(source)}]({url})" if url else escape_markdown(source)
            for source, url in wording.sources(point, within.timezone)
        )
        said = (_with_links if point.is_written else escape_markdown)(wording.said(point))
        return f"- {label and f'**{label}:** '}{said} — {cited}"

    blocks = [f"## {escape_markdown(section.name)}"]
    for entry in section.entries:
        blocks += [
            entry.title and f"### {escape_markdown(entry.title)}",
            f"{escape_markdown(entry.facts)} · `{entry.stack_id}`",
            "\n".join(map(bullet, entry.points)),
        ]
    return "\n\n".join(filter(None, [*blocks, escape_markdown(section.footer)]))


def as_html(digest: Digest) -> str:
    """Return a self-contained HTML page."""
    from jinja2 import Environment, StrictUndefined  # Late: the other forms need not wait for it.

    jinja = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return jinja.from_string(template).render(digest=digest, wording=wording, newsletter=newsletter)


def as_json(digest: Digest) -> dict[str, Any]:
    """Plain values, with times and days still as objects."""
    return asdict(digest, dict_factory=_public)


def listed_json(listed: ListedPoint) -> dict[str, Any]:
    """Return a list's row: a point as `export stacks` has it, with its stack and its citations."""
    point, [quoted, *_] = listed.point, listed.point.citations
    return {
        "kind": point.kind,
        "possible_kind": point.possible_kind,
        "text": point.text,
        "message_ids": [citation.id for citation in point.citations],
        "author": quoted.author,
        "owner": point.owner,
        "due": point.due,
        "status": point.status,
        "closed_by": point.closed_by and point.closed_by.id,
        "stack_id": listed.stack_id,
        "title": listed.title,
        "created_at": quoted.created_at,
        "citations": [asdict(citation, dict_factory=_public) for citation in point.citations],
    }


def escape_markdown(text: str) -> str:
    return _escape(wording.line(text, wording.LONGEST_STATEMENT))


def _escape(text: str) -> str:
    escaped = _MARKDOWN_SIGN.sub(r"\\\g<0>", text)
    return _LIST_NUMBER.sub(r"\1\\", escaped)


def _public(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: value for name, value in fields if name not in _PRIVATE}
