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
    "answer": "36",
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
    if digest.written_by:
        return _text(_newsletter(digest), width, colour)
    paragraphs = [
        _Paragraph([_Run(wording.heading(digest), _BOLD)]),
        _Paragraph([_Run(wording.overview(digest))]),
        *(part for section in wording.sections(digest) for part in _section(section, digest)),
    ]
    if footer := wording.left_out(digest):
        hint = "Read one with `stacks show ID`, or more with `stacks digest --lines N`."
        paragraphs += [_Paragraph([]), _Paragraph([_Run(footer, _FAINT), _Run(hint, _FAINT, True)])]
    return _text(paragraphs, width, colour)


def section_as_text(section: wording.Section, within: PointList, width: int, colour: bool) -> str:
    return _text(_section(section, within), width, colour).lstrip("\n")


def _newsletter(digest: Digest) -> Iterator[_Paragraph]:
    yield _Paragraph([_Run(wording.heading(digest), _BOLD)])
    yield _Paragraph([_Run(wording.overview(digest))])
    for part in newsletter.parts(digest):
        yield _Paragraph([])
        sentences = [
            [_Run(one.text), _Run(one.source and f"({one.source})", _FAINT, True)]
            for one in part.sentences
        ]
        if part.stack_id:
            facts = _Run(f"{part.where} {part.stack_id}".strip(), _FAINT, True)
            yield _Paragraph([_Run(part.heading, _BOLD), facts], "", "    ")
            yield _Paragraph([run for runs in sentences for run in runs], "  ", "  ")
        else:
            yield _Paragraph([_Run(part.heading.upper(), f"{_BOLD};36")])
            yield from (_Paragraph(runs, "  ", "    ") for runs in sentences)
    if footer := newsletter.footer(digest):
        hint = "`stacks digest --written --removed` says which." * bool(digest.removed)
        yield from (_Paragraph([]), _Paragraph([_Run(f"{footer} {hint}", _FAINT)]))


def _section(section: wording.Section, within: Digest | PointList) -> Iterator[_Paragraph]:
    yield from (_Paragraph([]), _Paragraph([_Run(section.name.upper(), f"{_BOLD};36")]))
    needs_gaps = any(len(entry.points) > 2 for entry in section.entries)
    for at, entry in enumerate(section.entries):
        if needs_gaps and at:
            yield _Paragraph([])
        facts = f"{'· ' if entry.title else ''}{entry.facts} · {entry.stack_id}"
        yield _Paragraph([_Run(entry.title, _BOLD), _Run(facts, _FAINT, True)], "", "    ")
        for point in entry.points:
            yield from _point(point, section.kind, within)
    if section.footer:
        yield _Paragraph([_Run(section.footer, _FAINT)])


def _point(point: DigestPoint, kind: str, within: Digest | PointList) -> Iterator[_Paragraph]:
    label, is_old = wording.label(point, kind), point.status == "superseded"
    first, *others = (source for source, _ in wording.sources(point, within))
    runs = [
        _Run(label and f"{label}:", _RED if is_old else _COLOURS.get(point.kind, "")),
        _Run(wording.said(point), _FAINT if is_old else ""),
        _Run(f"— {first}", _FAINT, True),
        *(_Run(f"· {source}", _FAINT, True) for source in others),
    ]
    if point.question:
        yield _Paragraph(
            [_Run(f"{wording.asked_label(point)}:", _FAINT), _Run(wording.asked(point))],
            "  - ",
            "    ",
        )
    yield _Paragraph(runs, "    " if point.question else "  - ", "    ")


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
