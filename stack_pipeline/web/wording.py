"""Our own messages are written for a terminal. This rewords them for someone in a browser."""

import re

_ASIDE = re.compile(r" \([^()]*`(?:stacks |--)[^()]*\)")
_JOINT = re.compile(r"(; |, or |, and |: (?=[a-z])|(?<=\.) )")
_COMMAND = re.compile(r"`stacks |`--|\b(?:add|with) --")
_NAMES = {
    "give --name, or --replace it": "give this one another name",
    "--max-cost": "cap",
    "--url": "“Server”",
    "--token-env": "“Variable”",
    "--secret-env": "“Variable”",
    "--to": "“To”",
    "--sender": "“From”",
    "--name": "“Name”",
    "--email and --realm": "e-mail addresses",
    "--email": "“E-mail address”",
    **{f"`stacks {name}` lists": "“Lists” has" for name in ("decisions", "actions", "questions")},
    "removed by `stacks forget`": "its cause was removed when something was forgotten",
}


def for_a_browser(text: str) -> str:
    """As a sentence, with options under their names on a page, and no clause about a command."""
    for option, name in _NAMES.items():
        text = re.sub(rf"{re.escape(option)}(?![\w-])", name, text)
    parts = ["", *_JOINT.split(_ASIDE.sub("", text))]
    clauses = zip(parts[::2], parts[1::2], strict=True)
    kept = "".join(joint + clause for joint, clause in clauses if not _COMMAND.search(clause))
    kept = kept.lstrip(";:, ") + "." * (text.endswith(".") and kept[-1:] not in ("", "."))
    is_a_word = re.match(r"[a-z]+ ", kept)  # and not the name of a file
    return kept[0].upper() + kept[1:] if is_a_word else kept
