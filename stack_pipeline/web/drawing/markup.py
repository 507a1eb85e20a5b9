"""Chat text as HTML: its markup is rendered, HTML stays text, and nothing is ever fetched."""

import re
from collections.abc import Sequence
from html import unescape
from itertools import pairwise

import nh3
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict
from markupsafe import Markup, escape

from stack_pipeline.analysis.search.literals import matching_spans
from stack_pipeline.core.records import Message
from stack_pipeline.services.finding.citations import Footnote
from stack_pipeline.text.cleaning import WEB_ADDRESS
from stack_pipeline.text.markup import MARKDOWN, Dialect, as_plain, dialect_of
from stack_pipeline.web import limits
from stack_pipeline.web.drawing.dialects import as_markdown

_WEB_ADDRESS = re.compile(r"(?:https?://|mailto:)", re.IGNORECASE)
_MAY_BE_MARKDOWN = re.compile(r"[*_`~\[\n]|://|^\s*(?:[>#+-]|\d+[.)])")
_DEEP = re.compile(r"^ *(?:> ?|[-*+] +|\d+[.)] +){9}|^ {16,}[-*+] ", re.MULTILINE)
# Our own quotations follow a colon, and end at the last mark that has a number after it.
_QUOTATION_OR_NUMBER = re.compile(r"(: “.*”(?= \[[0-9]+\])|“[^“”]*”|\[[0-9]+\])")
_CODE_OR_ADDRESS = re.compile(rf"(`[^`]+`|{WEB_ADDRESS.pattern})")
_TAG = re.compile(r'(<(?:[^>"]|"[^"]*")*>)')  # of sanitised HTML, whose text has no "<"
_LINK_RELATION = "noopener noreferrer nofollow"
_MOST_BRACKETS = 200
_MOST_CELLS = 10_000
_TAGS = "a blockquote br code del em hr li ol p pre s strong table tbody td th thead tr ul"


class _ChatMarkdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Accept only web and mail links. Any other, such as one into this app, stays text."""
        return bool(_WEB_ADDRESS.match(url))


def _image_as_link(_: RendererHTML, tokens: Sequence[Token], index: int, *_rest: object) -> str:
    address = tokens[index].attrs["src"]
    return f'<a href="{escape(address)}">[image: {escape(tokens[index].content or address)}]</a>'


def _emphasis(
    renderer: RendererHTML, tokens: Sequence[Token], index: int, options: OptionsDict, env: EnvType
) -> str:
    """Render a mark of emphasis, or leave it as typed if the message's app does not use it."""
    mark = tokens[index].markup
    return renderer.renderToken(tokens, index, options, env) if mark in env["marks"] else mark


def _parser(*unused: str) -> MarkdownIt:
    # In chat, "# " is a shell prompt, an indent is an accident, and a backslash is part of a path.
    never = ("heading", "lheading", "code", "reference", "escape", "entity")
    parser = _ChatMarkdown("gfm-like", {"html": False, "breaks": True}).disable([*never, *unused])
    parser.add_render_rule("image", _image_as_link)
    for tag in ("em", "strong", "s"):
        parser.add_render_rule(f"{tag}_open", _emphasis)
        parser.add_render_rule(f"{tag}_close", _emphasis)
    if parser.linkify:
        parser.linkify.set({"fuzzy_link": False, "fuzzy_email": False})  # setup.py is no site
    return parser


_markdown, _chat = _parser(), _parser("link", "image", "list", "hr")
_PARSER_AND_MARKS = {
    "markdown": (_markdown, ("*", "**", "_", "__", "~~")),
    "stars only": (_markdown, ("*", "**", "~~")),
    "chat": (_chat, ("_", "**", "~~")),
    "none": (_chat, ()),
}
_cleaner = nh3.Cleaner(
    tags=set(_TAGS.split()),
    attributes={"a": {"href"}, "ol": {"start"}},
    url_schemes={"http", "https", "mailto"},
    link_rel=_LINK_RELATION,
    set_tag_attribute_values={"a": {"target": "_blank"}},
)


def message_html(message: Message, query: str = "") -> Markup:
    """Render as much of a message as a page shows, as in its app, with a query highlighted."""
    dialect = dialect_of(message.conversation_id, message.conversation_name)
    html = chat_html(message.content[: limits.SHOWN_CHARACTERS], dialect)
    if not query:
        return html
    return Markup().join(
        Markup(piece) if index % 2 else marked_html(unescape(piece), query)
        for index, piece in enumerate(_TAG.split(str(html)))
    )


def chat_html(text: str, dialect: Dialect = MARKDOWN) -> Markup:
    markdown = as_markdown(text, dialect)
    if not _MAY_BE_MARKDOWN.search(markdown):
        return Markup("<p>{}</p>").format(markdown)
    if _is_too_complex(markdown):
        return Markup("<pre>{}</pre>").format(text)
    parser, marks = _PARSER_AND_MARKS[dialect.emphasis]
    return Markup(_cleaner.clean(parser.render(markdown, {"marks": marks})))


def _is_too_complex(text: str) -> bool:
    """Return whether the parser would be slow on the text, blow it up or drop part of it."""
    cells = text.count("|") * text.count("\n")
    return text.count("[") > _MOST_BRACKETS or cells > _MOST_CELLS or bool(_DEEP.search(text))


def line_html(text: str) -> Markup:
    """Render one line, in which only `code` and web addresses are marked up."""
    return Markup().join(
        _piece_html(piece) if index % 2 else piece
        for index, piece in enumerate(_CODE_OR_ADDRESS.split(as_plain(text)))
    )


def _piece_html(piece: str) -> Markup:
    if piece.startswith("`"):
        return Markup("<code>{}</code>").format(piece[1:-1])
    if piece.endswith("…"):  # It was cut, and would lead somewhere else.
        return escape(piece)
    return Markup('<a href="{0}" rel="{1}" target="_blank">{0}</a>').format(piece, _LINK_RELATION)


def marked_html(text: str, query: str) -> Markup:
    """Render a text with the parts that match the query highlighted."""
    cuts = [0, *(place for span in matching_spans(text, query) for place in span), len(text)]
    return Markup().join(
        Markup("<mark>{}</mark>").format(text[start:end]) if index % 2 else text[start:end]
        for index, (start, end) in enumerate(pairwise(cuts))
    )


def cited_html(text: str, citations: Sequence[Footnote]) -> Markup:
    """Render an answer in which each [1] outside a quotation links to its message."""
    keys = {f"[{citation.number}]": citation.message.key for citation in citations}
    anchor = Markup('<a class="footnote" href="/messages/{}">{}</a>')
    return Markup().join(
        anchor.format(keys[part], part) if part in keys else line_html(part)
        for part in _QUOTATION_OR_NUMBER.split(text)
    )


def web_address(url: str | None) -> str | None:
    """Return the address if it is a web or mail link, as any other could run as script."""
    return url if url and _WEB_ADDRESS.match(url) else None
