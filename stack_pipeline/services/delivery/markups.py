"""Each service's way to write a row. In all of them chat text pings nobody and forges no link."""

import html
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from stack_pipeline.services.delivery.layout import Row, Span

_ZERO_WIDTH_SPACE = "\u200b"
# An address shows where it leads, so it stays whole unless it has a sign that could do more.
_ADDRESS = r"(?P<address>https?://(?:[\w./%?=#+:,-]|&(?!#?\w+;))+)"
_CHAT_ROWS = {
    "title": "{}",
    "overview": "{}",
    "section": "\n{}",
    "stack": "\n{}",
    "line": "• {}",
    "note": "\n{}",
}


@dataclass(frozen=True)
class Markup:
    escape: Callable[[str], str]
    bold: str
    link: str
    rows: Mapping[str, str] = field(default_factory=lambda: _CHAT_ROWS)
    escape_url: Callable[[str], str] = str
    has_headings: bool = True

    def write(self, rows: Sequence[Row]) -> str:
        lines, before = [], ""
        for row in rows:
            spans = row.spans
            if row.kind == "section" and not self.has_headings:
                spans = tuple(span._replace(text=span.text.upper()) for span in spans)
            line = self.rows[row.kind].format("".join(map(self._span, spans)))
            lines.append(line.lstrip("\n") if before == "section" else line)
            before = row.kind
        return "\n".join(lines)

    def _span(self, span: Span) -> str:
        text = self.escape(span.text)
        if span.url:
            return self.link.format(text=text, url=self.escape_url(span.url))
        return self.bold.format(text) if span.is_bold else text


def _disable_mentions(text: str) -> str:
    return text.replace("@", f"@{_ZERO_WIDTH_SPACE}")


def _make_escaper(signs: str, escaped: Callable[[str], str]) -> Callable[[str], str]:
    pattern = re.compile(f"{_ADDRESS}|{signs}")
    return lambda text: _disable_mentions(
        pattern.sub(lambda one: one["address"] or escaped(one[0]), text)
    )


_escape_with_backslash = _make_escaper(
    r"[\\`*_\[\]<>#|~$]|&(?=#?\w+;)|^[-+=]", lambda sign: f"\\{sign}"
)
# Zulip has no backslash escapes.
_escape_as_entities = _make_escaper(
    r"[`*\[\]<>#|~$]|&(?=#?\w+;)|^[-+=/]", lambda sign: f"&#{ord(sign)};"
)
# Slack has none either. Mattermost takes Slack's posts, and would see a link in "[a](b)".
_escape_with_spaces = _make_escaper(
    r"[`*~\]]", lambda sign: f"{_ZERO_WIDTH_SPACE}{sign}{_ZERO_WIDTH_SPACE}"
)


def _escape_for_slack(text: str) -> str:
    return html.escape(_escape_with_spaces(text), quote=False)


def _heading_formats(title: str, section: str) -> dict[str, str]:
    return _CHAT_ROWS | {"title": title, "section": section}


SLACK = Markup(
    _escape_for_slack, "*{}*", "<{url}|{text}>", escape_url=html.escape, has_headings=False
)
DISCORD = Markup(
    _escape_with_backslash, "**{}**", "[{text}](<{url}>)", _heading_formats("## {}", "### {}")
)
MATTERMOST = Markup(
    _escape_with_backslash, "**{}**", "[{text}]({url})", _heading_formats("### {}", "\n#### {}")
)
ZULIP = Markup(
    _escape_as_entities, "**{}**", "[{text}]({url})", _heading_formats("## {}", "\n### {}")
)
HTML = Markup(
    html.escape,
    "<b>{}</b>",
    '<a href="{url}">{text}</a>',
    {
        "title": "<h3>{}</h3>",
        "overview": "<p>{}</p>",
        "section": "<h4>{}</h4>",
        "stack": "<p>{}</p>",
        "line": "<ul><li>{}</li></ul>",
        "note": "<p>{}</p>",
    },
    escape_url=html.escape,
)
PLAIN = Markup(str, "{}", "{text} <{url}>", has_headings=False)


def as_html(rows: Sequence[Row]) -> str:
    return HTML.write(rows).replace("</ul>\n<ul>", "\n")


def as_matrix(rows: Sequence[Row]) -> str:
    """Return the event's content. Older servers ping on "@room", whatever `m.mentions` says."""
    content = {
        "msgtype": "m.notice",
        "body": _disable_room_mention(PLAIN.write(rows)),
        "format": "org.matrix.custom.html",
        "formatted_body": _disable_room_mention(as_html(rows)),
        "m.mentions": {},
    }
    return json.dumps(content, ensure_ascii=False)


def _disable_room_mention(text: str) -> str:
    return re.sub("@(?=room)", f"@{_ZERO_WIDTH_SPACE}", text, flags=re.IGNORECASE)


def as_teams(rows: Sequence[Row]) -> str:
    """Return a message with an Adaptive Card. It uses `TextRun`, which reads no Markdown."""
    card = {
        "type": "AdaptiveCard",
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "version": "1.4",
        "msteams": {"width": "Full"},
        "body": [_card_block(row) for row in rows],
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return json.dumps({"type": "message", "attachments": [attachment]}, ensure_ascii=False)


def _card_block(row: Row) -> dict[str, object]:
    size = {"title": "Large", "section": "Medium"}.get(row.kind)
    runs: list[object] = [{"type": "TextRun", "text": "• "}] if row.kind == "line" else []
    for span in row.spans:
        run: dict[str, object] = {"size": size} if size else {}
        run |= {"weight": "Bolder"} if span.is_bold else {}
        run |= {"selectAction": {"type": "Action.OpenUrl", "url": span.url}} if span.url else {}
        runs.append({"type": "TextRun", "text": span.text, **run})
    spacing = "Small" if row.kind == "line" else "Medium"
    return {"type": "RichTextBlock", "spacing": spacing, "inlines": runs}
