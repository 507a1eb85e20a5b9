"""A digest for a terminal: wrapped to its width, and in colour if it shows colour."""

from collections.abc import Iterator
from typing import NamedTuple

from rich.cells import cell_len, chop_cells

from stack_pipeline.services.digest import wording
from stack_pipeline.services.digest.records import Digest, DigestPoint, DigestStack, ReaderItem

_LONGEST_QUOTE = 220
_BOLD, _FAINT = "1", "2"
_COLOURS = {"decision": "32", "action": "34", "open_question": "33", "mention": "35"}


class _Run(NamedTuple):
    text: str
    style: str = ""
    is_whole: bool = False  # moves to the next line in one piece, where it can


class _Paragraph(NamedTuple):
    runs: list[_Run]
    first: str = ""
    indent: str = "  "


def as_text(digest: Digest, width: int = 100, colour: bool = False) -> str:
    lines = (line for part in _paragraphs(digest) for line in _wrapped(part, width, colour))
    return "\n".join(lines)


def _paragraphs(digest: Digest) -> Iterator[_Paragraph]:
    yield _Paragraph([_Run(wording.heading(digest), _BOLD)])
    yield _Paragraph([_Run(wording.overview(digest))], indent="")
    if digest.reader and digest.message_count:
        yield from _section(wording.reader_heading(digest))
        yield from (_item(item, digest) for item in digest.for_reader)
        if footer := wording.reader_footer(digest):
            yield _Paragraph([_Run(footer, _FAINT)], "  ")
    for name, topics in wording.sections(digest):
        yield from _section(name)
        for topic in topics:
            yield from [_Paragraph([])] if topic is not topics[0] else []
            yield _title(topic, in_full=True)
            if so_far := wording.so_far(topic):
                yield _Paragraph([_Run(so_far, _FAINT)], "  ")
            if topic.news:
                yield _Paragraph([_Run(wording.line(topic.news))], "  ")
            yield from (_point(point, digest) for point in topic.points)
    for name, items in wording.loose_sections(digest):
        yield from _section(name)
        yield from (_item(item, digest, is_labelled=False) for item in items)
    if digest.also:
        yield from _section("Also discussed")
        yield from (_title(topic, in_full=False) for topic in digest.also)
    if footer := wording.left_out(digest):
        yield _Paragraph([])
        hint = "Read one with `stacks show ID`, or more with `stacks digest --limit N`."
        yield _Paragraph([_Run(footer, _FAINT), _Run(hint, _FAINT, True)], indent="")


def _section(name: str) -> list[_Paragraph]:
    return [_Paragraph([]), _Paragraph([_Run(name.upper(), f"{_BOLD};36")])]


def _title(topic: DigestStack, in_full: bool) -> _Paragraph:
    title = _Run(wording.line(topic.title), _BOLD if in_full else "")
    facts = f"· {wording.facts(topic, with_people=in_full)} · {topic.stack_id}"
    return _Paragraph([title, _Run(facts, _FAINT, True)], "" if in_full else "  ", "    ")


def _point(point: DigestPoint, digest: Digest, is_labelled: bool = True) -> _Paragraph:
    label = wording.label(point) if is_labelled else ""
    is_current = point.status == "current"
    first, *others = (source for source, _ in wording.sources(point, digest))
    runs = [
        _Run(label and f"{label}:", _COLOURS.get(point.kind, "") if is_current else "31"),
        _Run(wording.said(point, _LONGEST_QUOTE), "" if is_current else _FAINT),
        _Run(f"— {first}", _FAINT, True),
        *(_Run(f"· {source}", _FAINT, True) for source in others),
    ]
    return _Paragraph(runs, "  - ", "    ")


def _item(item: ReaderItem, digest: Digest, is_labelled: bool = True) -> _Paragraph:
    paragraph = _point(item.point, digest, is_labelled)
    paragraph.runs.append(_Run(f"· {wording.line(item.title)} · {item.stack_id}", _FAINT, True))
    return paragraph


def _wrapped(paragraph: _Paragraph, width: int, colour: bool) -> Iterator[str]:
    """Widths are in cells, because Chinese and emoji take two each."""
    room = width - len(paragraph.indent)
    line, used, gap = paragraph.first, len(paragraph.first), ""
    for text, style, is_whole in paragraph.runs:
        parts = [text] if is_whole and cell_len(text) <= room else text.split()
        for piece in (piece for part in parts for piece in chop_cells(part, room)):
            if gap and used + 1 + cell_len(piece) > width:
                yield line
                line, used, gap = paragraph.indent, len(paragraph.indent), ""
            line += gap + (f"\x1b[{style}m{piece}\x1b[0m" if colour and style else piece)
            used, gap = used + len(gap) + cell_len(piece), " "
    yield line
