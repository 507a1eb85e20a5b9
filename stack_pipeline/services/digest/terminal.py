"""Renders a digest or a list for a terminal, wrapped to its width and optionally in colour."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rich.cells import cell_len, chop_cells

from stack_pipeline.services.digest import newsletter, wording
from stack_pipeline.services.digest.records import Digest, DigestPoint, PointList

_BOLD, _FAINT, _RED = "1", "2", "31"
_COLOURS = {
    "decision": "32",
    "outcome": "32",
    "action": "34",
    "open_question": "33",
    "announcement": "35",
    "mention": "35",
}


class _Run(NamedTuple):
    text: str
    style: str = ""
    is_whole: bool = False  # moves to the next line in one piece, where it can


class _Paragraph(NamedTuple):
    runs: list[_Run]
    first: str = ""
    indent: str = ""


def as_text(digest: Digest, width: int = 100, colour: bool = False) -> str:
    return _text(_newsletter(digest), width, colour)


def section_as_text(section: wording.Section, within: PointList, width: int, colour: bool) -> str:
    return _text(_section(section, within), width, colour)


def _newsletter(digest: Digest) -> Iterator[_Paragraph]:
    yield _Paragraph([_Run(wording.heading(digest), _BOLD)])
    yield _Paragraph([_Run(wording.overview(digest))])
    section = ""
    for part in newsletter.parts(digest):
        yield _Paragraph([])
        if part.section and part.section != section:
            yield _section_name(section := part.section)
        if part.heading:
            facts = _Run(f"{part.where} [{part.stack_id}]".strip(), _FAINT, True)
            yield _Paragraph([_Run(part.heading, _BOLD), facts], "", "    ")
        rows = [list(_row(row)) for row in part.rows]
        if part.is_paragraph:
            yield _Paragraph([run for runs in rows for run in runs], "  ", "  ")
        else:
            yield from (_Paragraph(runs, "  ", "    ") for runs in rows)
    if footer := newsletter.footer(digest):
        more = f"More: `stacks digest --lines {2 * digest.most_lines}`, or `stacks show ID`."
        hint = "`stacks digest --written --removed` says which." * bool(digest.removed)
        hint = hint or more * bool(digest.left_out.topics)
        yield from (_Paragraph([]), _Paragraph([_Run(footer, _FAINT), _Run(hint, _FAINT, True)]))


def _row(row: newsletter.Row) -> Iterator[_Run]:
    for at, one in enumerate(row):
        yield _Run(newsletter.REPLY * at, _FAINT)
        yield from _said(one.label, one.text, one.point)
        yield _Run(one.source and f"({one.source})", _FAINT, True)


def _section(section: wording.Section, within: PointList) -> Iterator[_Paragraph]:
    yield _section_name(section.name)
    needs_gaps = any(len(entry.points) > 2 for entry in section.entries)
    for at, entry in enumerate(section.entries):
        if needs_gaps and at:
            yield _Paragraph([])
        facts = f"{'· ' if entry.title else ''}{entry.facts} · {entry.stack_id}"
        yield _Paragraph([_Run(entry.title, _BOLD), _Run(facts, _FAINT, True)], "", "    ")
        for point in entry.points:
            first, *others = (source for source, _ in wording.sources(point, within.timezone))
            runs = [
                *_said(wording.label(point, section.kind), wording.said(point), point),
                _Run(f"— {first}", _FAINT, True),
                *(_Run(f"· {source}", _FAINT, True) for source in others),
            ]
            yield _Paragraph(runs, "  - ", "    ")
    if section.footer:
        yield _Paragraph([_Run(section.footer, _FAINT)])


def _section_name(name: str) -> _Paragraph:
    return _Paragraph([_Run(name.upper(), f"{_BOLD};36")])


def _said(label: str, text: str, point: DigestPoint) -> list[_Run]:
    is_old = point.status == "superseded"
    return [
        _Run(label and f"{label}:", _RED if is_old else _COLOURS.get(point.kind, "")),
        _Run(text, _FAINT if is_old else ""),
    ]


def _text(paragraphs: Iterable[_Paragraph], width: int, colour: bool) -> str:
    return "\n".join(line for part in paragraphs for line in _wrap(part, width, colour))


def _chop(word: str, room: int) -> list[str]:
    """Split a word that is longer than a line, unless it is a link, which would then not work."""
    return (
        [word] if word.lstrip("(").startswith(("http://", "https://")) else chop_cells(word, room)
    )


def _wrap(paragraph: _Paragraph, width: int, colour: bool) -> Iterator[str]:
    """Yield a paragraph's lines. Widths are in cells, because Chinese and emoji take two each."""
    room = width - len(paragraph.indent)
    line, used, gap = paragraph.first, len(paragraph.first), ""
    for text, style, is_whole in paragraph.runs:
        parts = [text] if is_whole and cell_len(text) <= room else text.split()
        for piece in (piece for part in filter(None, parts) for piece in _chop(part, room)):
            if gap and used + 1 + cell_len(piece) > width:
                yield line
                line, used, gap = paragraph.indent, len(paragraph.indent), ""
            line += gap + (f"\x1b[{style}m{piece}\x1b[0m" if colour and style else piece)
            used, gap = used + len(gap) + cell_len(piece), " "
    yield line
