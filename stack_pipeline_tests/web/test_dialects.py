"""Each app's markup looks as it does in that app."""

import random
import re

import pytest

from stack_pipeline.core.ids import digest
from stack_pipeline.text.markup import as_plain, dialect_of, spellings, with_emoji
from stack_pipeline.web.drawing.markup import chat_html

WHATSAPP, IRC = "chat-" + digest("whatsapp", "ovens"), "chat-" + digest("irc", "", "ovens")
CODE = "<pre><code>{}\n</code></pre>"


def shown(conversation, text):
    html = chat_html(text, dialect_of(conversation, "ovens"))
    return re.sub(r"(?<=>)\n|</?p>|\u2060", "", html)


@pytest.mark.parametrize(
    ("conversation", "text", "expected"),
    [
        ("slack-C1", "*a* _b_ ~c~", "<strong>a</strong> <em>b</em> <s>c</s>"),
        ("slack-C1", "*see `*a*`*", "<strong>see <code>*a*</code></strong>"),
        ("slack-C1", "2*3*4 __init__ [a](b) ~/a ~/b", "2*3*4 __init__ [a](b) ~/a ~/b"),
        ("slack-C1", "try ```make\nall``` then", "try" + CODE.format("make\nall") + "then"),
        ("slack-C1", "```*a*```", CODE.format("*a*")),
        ("slack-C1", "```never closed\nb", "```never closed<br>b"),
        ("slack-C1", "> a\nb", "<blockquote>a</blockquote>b"),
        ("slack-C1", ">>> a\nb", "<blockquote>a<br>b</blockquote>"),
        (WHATSAPP, "*a* :tada:", "<strong>a</strong> :tada:"),
        ("gchat-S", "*a*", "<strong>a</strong>"),
        ("discord-1", "*a* ```py\nb``` c", "<em>a</em>" + CODE.format("b") + "c"),
        ("discord-1", "```a = 1\nb```", CODE.format("a = 1\nb")),
        ("zulip-x-1", "**a** _b_ __c__", "<strong>a</strong> _b_ __c__"),
        ("telegram-1", "*a* **b** `c`", "*a* **b** <code>c</code>"),
        (IRC, "*sigh* rm *.o", "*sigh* rm *.o"),
        ("ovens", "*a* :tada:\n```sh\nb\n```", "<em>a</em> 🎉" + CODE.format("b")),
        ("ovens", "```a = 1\nb``` c", CODE.format("a = 1\nb") + "c"),
    ],
)
def test_markup(conversation, text, expected):
    assert shown(conversation, text) == expected


def test_no_word_of_a_slack_message_is_lost():
    pieces = ["```", "`", "*", "_", "~", "~~~", "\n", "\n", " ", "> ", ">>>", "- ", "[", "](", ")"]
    for seed in range(300):
        rng = random.Random(seed)
        text = "".join(rng.choice([*pieces, *[f"w{n}x"] * 6]) for n in range(14))
        assert re.findall(r"w\d+x", shown("slack-C1", text)) == re.findall(r"w\d+x", text), text


def test_shortcodes():
    assert with_emoji(":tada::+1::skin-tone-2: :flag-lv: :man-shrugging:") == "🎉👍🏻 🇱🇻 🤷‍♂️"
    kept = "`:tada:` 10:100:2 https://x.org/:a: :our_own: a::b::c std:b:c"
    assert with_emoji(kept) == kept
    assert ":tada:" in spellings("🎉")


def test_a_plain_quotation_has_no_marks():
    assert as_plain("*Ship* **it** _now_ :tada:") == "Ship it now 🎉"
    assert as_plain(kept := "2*3*4 `*a*` a_b_c *.py *.c") == kept
