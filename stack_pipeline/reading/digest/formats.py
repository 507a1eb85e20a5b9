"""A digest as text, Markdown, HTML or JSON. In each of them chat text stays text."""

import re
import textwrap
from dataclasses import asdict
from importlib.resources import files
from typing import Any

from stack_pipeline.reading.digest import wording
from stack_pipeline.reading.digest.records import Digest, DigestPoint

_MARKDOWN_SIGN = re.compile(r"[\\`*_\[\]<>#|~&$]|^[-+=]|(?<=\d)[.)](?= |$)")


def as_text(digest: Digest, width: int = 100) -> str:
    def wrapped(text: str, first: str = "", rest: str | None = None) -> list[str]:
        return textwrap.wrap(
            text,
            width,
            initial_indent=first,
            subsequent_indent=first if rest is None else rest,
            break_on_hyphens=False,
        )

    def bullet(point: DigestPoint, ending: str = "") -> list[str]:
        label = wording.label(point)
        cited = "; ".join(source for source, _ in wording.sources(point, digest))
        text = f"{label and label + ': '}{wording.line(point.text)} — {cited}{ending}"
        return wrapped(text, "  - ", "    ")

    lines = [wording.heading(digest), *wrapped(wording.overview(digest))]
    if digest.reader and digest.message_count:
        lines += ["", wording.reader_heading(digest).upper()]
        for item in digest.for_reader:
            lines += bullet(item.point, f", in {wording.line(item.title)} ({item.stack_id})")
        lines += wrapped(wording.reader_footer(digest), "  ")
    for name, topics in wording.sections(digest):
        lines += ["", name.upper()]
        for topic in topics:
            lines += [""] if topic is not topics[0] else []
            lines += wrapped(f"{wording.line(topic.title)} ({topic.stack_id})")
            lines += wrapped(wording.facts(topic), "  ") + wrapped(wording.line(topic.news), "  ")
            lines += [line for point in topic.points for line in bullet(point)]
    lines += ["", "ALSO"] if digest.also else []
    for topic in digest.also:
        about = wording.facts(topic, with_people=False)
        lines += wrapped(f"{wording.line(topic.title)} ({topic.stack_id}) · {about}", "", "  ")
    if footer := wording.left_out(digest):
        lines += ["", *wrapped(footer)]
    return "\n".join(lines)


def as_markdown(digest: Digest) -> str:
    def bullet(point: DigestPoint) -> str:
        label = escape_markdown(wording.label(point))
        cited = "; ".join(
            f"[{escape_markdown(source)}]({url})" if url else escape_markdown(source)
            for source, url in wording.sources(point, digest)
        )
        return f"- {label and f'**{label}:** '}{escape_markdown(point.text)} — {cited}"

    blocks = [f"# {wording.heading(digest)}", wording.overview(digest)]
    if digest.reader and digest.message_count:
        items = (f"{bullet(i.point)}, in {escape_markdown(i.title)}" for i in digest.for_reader)
        blocks += [f"## {escape_markdown(wording.reader_heading(digest))}", "\n".join(items)]
        blocks.append(wording.reader_footer(digest))
    for name, topics in wording.sections(digest):
        blocks.append(f"## {name}")
        for topic in topics:
            blocks += [
                f"### {escape_markdown(topic.title)}",
                f"{escape_markdown(wording.facts(topic))} · `{topic.stack_id}`",
                escape_markdown(topic.news),
                "\n".join(map(bullet, topic.points)),
            ]
    if digest.also:
        named = (
            f"- {escape_markdown(topic.title)} · "
            f"{escape_markdown(wording.facts(topic, with_people=False))} · `{topic.stack_id}`"
            for topic in digest.also
        )
        blocks += ["## Also", "\n".join(named)]
    return "\n\n".join(filter(None, [*blocks, wording.left_out(digest)]))


def as_html(digest: Digest) -> str:
    """One file that loads nothing else."""
    from jinja2 import Environment, StrictUndefined  # Late: the other forms need not wait for it.

    jinja = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return jinja.from_string(template).render(digest=digest, wording=wording)


def as_json(digest: Digest) -> dict[str, Any]:
    """Plain values, with times and days still as objects."""
    return asdict(digest, dict_factory=lambda fields: {n: v for n, v in fields if n != "key"})


def escape_markdown(text: str) -> str:
    return _MARKDOWN_SIGN.sub(r"\\\g<0>", wording.line(text))
