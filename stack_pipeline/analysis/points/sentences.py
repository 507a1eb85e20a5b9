"""A message as sentences that can be quoted word for word."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from stack_pipeline.analysis.points.lexicon import TELLING, everyday_words, learned_weights, term
from stack_pipeline.core.records import Message
from stack_pipeline.text.cleaning import prose
from stack_pipeline.text.words import words

LONGEST_QUOTE = 320
_CHARACTERS_READ = 6000
_CHARACTERS_SKIMMED = 1000
_MOST_SENTENCES = 40
_NOT_OWN_WORDS = re.compile(
    r"```.*?(?:```|\Z)|^(?:>|    |\t)[^\n]*|^@[^\n]{1,60} said:$", re.DOTALL | re.MULTILINE
)
_END = re.compile(
    r"(?=[\n.!?。！？؟।])(?:\n|[。！？؟।]+|[.!?](?<!\b[ei]\.[ge]\.)(?<!\bvs\.)(?<!\betc\.)(?<!\b[MD]r\.)(?<!\.\.)"
    r"[!?]{0,9}[\"”')]{0,2}(?=\s))"
)
_BULLET = re.compile(r"\s*(?:(?:[-*•]|#{1,6}) +)?")
_LINK = re.compile(r"\[([^\[\]]{1,200})\]\([^\s()]{1,500}\)")
_NOT_WORDS = re.compile(
    r"[a-z]{2,8}://\S+|\[(?:attachment[^\]]{0,200}|link|email)\]|<-?[A-Z]+->|==[A-Z ]+=="
    r"|(?<!\S):[a-z_]{3,30}:(?!\w)|(?<![\w.+-])[\w.+-]{1,64}@[\w.-]{1,100}\.[a-z]{2,}\b"
)
_MENTION = re.compile(r"(?<!\w)@([\w.-]*\w)( [A-ZÀ-ÞА-ЯІЇЄ][\w-]+)?")
_ADDRESS = re.compile(r"([^\s:,]{2,32})( ?[:,])? ?")
_CODE_SIGN = re.compile(r"[{}=;|\\<>$\[\]_/]")
_QUESTION_MARK = re.compile(r"[?？؟](?![\w=\"”`)])")
BREAK = "¦"  # stands where a link or a mention was


@dataclass(slots=True)
class Sentence:
    message: Message
    start: int
    end: int
    bare: str  # with no links and no names of those addressed
    plain: str  # that, in lower case and without emphasis
    words: tuple[str, ...]
    terms: dict[str, float]  # the weight of each stem, without function words and people
    named: tuple[str, ...]  # whom it addresses or mentions
    is_question: bool
    is_prose: bool  # and not a line of code or of a log

    @property
    def text(self) -> str:
        return self.message.content[self.start : self.end]

    @property
    def telling(self) -> set[str]:
        return {stem for stem, weight in self.terms.items() if weight >= TELLING}

    @property
    def substance(self) -> float:
        return sum(self.terms.values())


class Names:
    """Finds the author that a name or a first name stands for."""

    def __init__(self, authors: Iterable[str]) -> None:
        self.authors = list(dict.fromkeys(authors))
        self._by_name: dict[str, str] = {}
        for author in self.authors:
            first = author.lower().partition(" ")[0]
            self._by_name[first] = first.title() if first in self._by_name else author
        self._by_name |= {author.lower(): author for author in self.authors}
        parts = (word for author in self.authors for word in words(author))
        self.stems = {term(word).stem for word in parts if word not in learned_weights()}

    def find(self, name: str) -> str | None:
        return self._by_name.get(name.lower())


def sentences(message: Message, people: Names) -> list[Sentence]:
    """What the author wrote in their own words: no code blocks and no quoted lines."""
    everyday = everyday_words(own_words(message.content))
    return [_sentence(message, *span, people, everyday) for span in spans(message.content)]


@lru_cache(maxsize=20_000)
def spans(content: str) -> tuple[tuple[int, int], ...]:
    """Where each of those sentences starts and ends."""
    return tuple(islice(_spans(content[:_CHARACTERS_READ]), _MOST_SENTENCES))


@lru_cache(maxsize=20_000)
def own_words(content: str) -> tuple[str, ...]:
    """The words of a message's start, without its code, quoted lines and links."""
    text = prose(content[:_CHARACTERS_SKIMMED])
    return words(_NOT_WORDS.sub("", text) if "/" in text or "[" in text or "@" in text else text)


@lru_cache(maxsize=2000)
def stems(text: str, lightest: float = TELLING) -> frozenset[str]:
    """The telling stems of a quotation."""
    said = set(words(_NOT_WORDS.sub("", text)))
    found = map(term, said - everyday_words(said))
    return frozenset(stem for stem, weight in found if weight and weight >= lightest)


def readable(text: str) -> str:
    """With each Markdown link reduced to its label."""
    return _LINK.sub(r"\1", text)


def _spans(content: str) -> Iterator[tuple[int, int]]:
    masked = content
    if "\n" in content or "```" in content or content[:1] in ">\t ":
        masked = _NOT_OWN_WORDS.sub(lambda block: "\n" + " " * (len(block[0]) - 1), content)
    start = 0
    for end in (*(found.end() for found in _END.finditer(masked)), len(masked)):
        bullet = _BULLET.match(masked, start, end)
        start = bullet.end() if bullet else start
        text = masked[start:end].rstrip()
        if len(text) > 2 * LONGEST_QUOTE:
            text = text[:LONGEST_QUOTE].rsplit(" ", 1)[0]
        if text:
            yield start, start + len(text)
        start = end


def _sentence(
    message: Message, start: int, end: int, people: Names, everyday: frozenset[str]
) -> Sentence:
    bare = message.content[start:end].replace("’", "'")
    named: list[str] = []

    def unnamed(mention: re.Match[str]) -> str:
        first, second = mention[1], mention[2] or ""
        is_surname = first[0].isupper() and term(second[1:].lower()).weight == 1
        whole = people.find(first + second) or (first + second if is_surname else None)
        named.append(whole or people.find(first) or first)
        return BREAK if whole else BREAK + second

    if any(sign in bare for sign in ("[", ":", "==", "->", "@")):
        bare = _NOT_WORDS.sub(BREAK, readable(bare))
    if "@" in bare:
        bare = _MENTION.sub(unnamed, bare)
    if (address := _ADDRESS.match(bare)) and (person := people.find(address[1])):
        is_handle = not address[1].isalpha()  # "ana will" has the name as its subject
        if address[2] or is_handle:
            named.insert(0, person)
            bare = f"{BREAK} {bare[address.end() :]}"
    found = words(bare)
    weighed = (term(word) for word in found if word not in everyday)
    terms = {stem: weight for stem, weight in weighed if weight}
    for name in people.stems.intersection(terms):
        del terms[name]
    return Sentence(
        message,
        start,
        end,
        bare,
        " ".join(bare.lower().replace("*", "").split()),
        found,
        terms,
        tuple(named),
        is_question=bool(_QUESTION_MARK.search(bare)),
        is_prose=bool(found)
        and ":~" not in bare
        and 2 * len(_CODE_SIGN.findall(bare)) <= bare.count(" ") + 2,
    )
