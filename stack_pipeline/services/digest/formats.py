"""A digest as text, Markdown, HTML or JSON. In each of them chat text stays text."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from importlib.resources import files
from typing import Any

from stack_pipeline.services.digest import wording
from stack_pipeline.services.digest.records import Digest, DigestPoint, ReaderItem
from stack_pipeline.services.digest.terminal import as_text

__all__ = ["as_html", "as_json", "as_markdown", "as_text", "escape_markdown"]

_MARKDOWN_SIGN = re.compile(r"[\\`*_\[\]<>#|~&$]|^[-+=]|(?<=\d)[.)](?= |$)")


def as_markdown(digest: Digest) -> str:
    def bullet(point: DigestPoint) -> str:
        label = escape_markdown(wording.label(point))
        cited = "; ".join(
            f"[{escape_markdown(source)}]({url})" if url else escape_markdown(source)
            for source, url in wording.sources(point, digest)
        )
        return f"- {label and f'**{label}:** '}{escape_markdown(wording.said(point))} — {cited}"

    def listed(items: Sequence[ReaderItem]) -> str:
        return "\n".join(f"{bullet(i.point)}, in {escape_markdown(i.title)}" for i in items)

    blocks = [f"# {wording.heading(digest)}", wording.overview(digest)]
    if digest.reader and digest.message_count:
        blocks += [
            f"## {escape_markdown(wording.reader_heading(digest))}",
        ]
        blocks += [listed(digest.for_reader), wording.reader_footer(digest)]
    for name, topics in wording.sections(digest):
        blocks.append(f"## {name}")
        for topic in topics:
            blocks += [
                f"### {escape_markdown(topic.title)}",
                f"{escape_markdown(wording.facts(topic))} · `{topic.stack_id}`",
                escape_markdown(wording.so_far(topic)),
                escape_markdown(topic.news),
                "\n".join(map(bullet, topic.points)),
            ]
    for name, items in wording.loose_sections(digest):
        blocks += [f"## {name}", listed(items)]
    if digest.also:
        named = (
            f"- {escape_markdown(topic.title)} · "
            f"{escape_markdown(wording.facts(topic, with_people=False))} · `{topic.stack_id}`"
            for topic in digest.also
        )
        blocks += ["## Also discussed", "\n".join(named)]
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
    return _MARKDOWN_SIGN.sub(r"\\\g<0>", wording.line(text, 1000))
