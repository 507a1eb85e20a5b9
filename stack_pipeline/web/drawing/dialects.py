"""Converts each chat app's markup to the Markdown that looks the same."""

import re

from stack_pipeline.text.markup import LITERAL, MARKDOWN, Dialect, with_emoji

_FENCED = re.compile(r"(?<!`)```(?!`)(.+?)```(?!`)|`{3,}|~{3,}", re.DOTALL)
_WORD_JOINER = "\u2060"
_LANGUAGE = re.compile(r"[\w+#.-]{0,20}[ \t]*\n")
_BOLD_OR_STRUCK = re.compile(
    rf"{LITERAL}|(?<![^\W_])(?<![*~])(?P<mark>[*~])(?![\s*~])"
    r"(?P<words>(?:`[^`\n]+`|[^`\n]){1,500}?)(?<!\s)(?P=mark)(?![^\W_]|(?P=mark))"
)
_LONG_QUOTE = re.compile(r"```.*?```|^>>> ?(?P<rest>.+)", re.DOTALL | re.MULTILINE)
_QUOTE_END = re.compile(r"```(?s:.*?)```|(?P<last>^>.*\n)(?=[^>\n])", re.MULTILINE)


def as_markdown(text: str, dialect: Dialect) -> str:
    text = _FENCED.sub(lambda found: _normalise_fence(found, dialect), text)
    if dialect.loose_fence:
        text = _LONG_QUOTE.sub(_expand_long_quote, text)
    if dialect.emphasis == "chat":
        text = _BOLD_OR_STRUCK.sub(_double_marks, text)
    if dialect != MARKDOWN:  # In chat a quotation ends with its last `>`.
        text = _QUOTE_END.sub(lambda found: f"{found[0]}\n" if found["last"] else found[0], text)
    # Records of no known app often come from one with shortcodes.
    return with_emoji(text) if dialect == MARKDOWN else text


def _normalise_fence(found: re.Match[str], dialect: Dialect) -> str:
    """Put each code fence on a line of its own, as Markdown needs."""
    if (code := found[1]) is None:
        # Markdown would open a block here, and hide the rest of the line as its language.
        is_markdown = dialect.emphasis in ("markdown", "stars only") and not dialect.loose_fence
        is_meant = is_markdown and (found[0] != "```" or _LANGUAGE.match(found.string, found.end()))
        return found[0] if is_meant else _WORD_JOINER + found[0]
    closes_its_line = not code.rpartition("\n")[2].strip(" >")
    if not dialect.loose_fence and ("\n" not in code or closes_its_line or "````" in found.string):
        return found[0]
    if dialect.loose_fence != "code" and (language := _LANGUAGE.match(code)):
        code = code[language.end() :]
    code = code.strip("\n")
    return f"\n```\n{code}\n```\n"


def _expand_long_quote(found: re.Match[str]) -> str:
    return "> " + found["rest"].replace("\n", "\n> ") if found["rest"] else found[0]


def _double_marks(found: re.Match[str]) -> str:
    if not found["mark"]:
        return found[0]
    mark = found["mark"] * 2
    return f"{mark}{_BOLD_OR_STRUCK.sub(_double_marks, found['words'])}{mark}"
