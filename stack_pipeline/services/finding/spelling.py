"""The words of a query that the archive lacks: corrected if they are misspelt, or else named."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import chain

from stack_pipeline.analysis.search.questions import subject_words
from stack_pipeline.analysis.search.scanning import Scope, find_holders
from stack_pipeline.analysis.search.terms import term_set
from stack_pipeline.services.finding.filters import Filters, scope_of
from stack_pipeline.services.finding.index_cache import shards
from stack_pipeline.store.archive.messages import messages_on
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.queries import search as store
from stack_pipeline.store.workspace import Workspace
from stack_pipeline.text.lexicon import common_english_words
from stack_pipeline.text.parsing import MOST_CHARACTERS
from stack_pipeline.text.spelling import doubtful_words, is_english, respellings
from stack_pipeline.text.words import stable_hash, stem, words

_MOST_WORDS = 8  # of one query that are corrected
_MESSAGES_READ = 20  # for each stem
_MOST_NAMED = 2
_TOKEN = re.compile(r"\w+(?:[-.]\w+)*")
_MOST_PARTS = 4  # More is a run of a script that has no spaces.


def correct_spelling(workspace: Workspace, query: str) -> str:
    """Return the query with each misspelt word replaced by the archive's likeliest for it.

    A word is misspelt if neither the archive nor English has it. Quoted phrases, identifiers and
    numbers stay as they are. In a view, the archive is only what that view shows.
    """
    if not (doubtful := doubtful_words(query)):
        return query
    typed = dict.fromkeys(found[0].lower() for found in doubtful)
    with workspace.database.read() as connection:
        scope = scope_of(connection, Filters())
        known = _uses(connection, scope, typed)
        absent = [word for word in typed if word not in known and not is_english(word)]
        names = _words_of_names(connection) if absent else set()
        options = {word: respellings(word) for word in absent[:_MOST_WORDS] if word not in names}
        uses = _uses(connection, scope, set(chain(*options.values())), as_spelt=True)
    uses = dict.fromkeys(names, (1, 0)) | uses
    for found in reversed(doubtful):
        if fitting := sorted(options.get(found[0].lower(), set()) & uses.keys()):
            best = max(fitting, key=uses.__getitem__)
            best = best.capitalize() if found[0].istitle() else best
            query = query[: found.start()] + best + query[found.end() :]
    return query


def unmentioned_words(workspace: Workspace, question: str) -> tuple[str, ...]:
    """Return a question's most telling words that no message and no name has, as they were typed.

    Everyday words are passed over, as the chat is likely to have said the same in others.
    """
    typed_as = {
        word.text: token
        for token in _TOKEN.findall(question)
        if len(words(token)) <= _MOST_PARTS
        for word in subject_words(token)
        if word.text not in common_english_words() and len(word.text) > 1
    }
    with workspace.database.read() as connection:
        known = _uses(connection, scope_of(connection, Filters()), typed_as)
        if not (absent := typed_as.keys() - known.keys()):
            return ()
        places = "\n".join(name for _, name in store.conversations(connection))
        named = {*map(stem, (*_words_of_names(connection), *words(places)))}
    found = [
        token for word, token in typed_as.items() if word in absent and stem(word) not in named
    ]
    return tuple(sorted(dict.fromkeys(found), key=str.islower)[:_MOST_NAMED])


def _uses(
    connection: Connection, scope: Scope, wanted: Collection[str], as_spelt: bool = False
) -> dict[str, tuple[int, int]]:
    """Return those of the words that the archive has, with the uses of their stem and their own.

    With `as_spelt`, another form of a word stands for it only if the word is English.
    """
    if not wanted:
        return {}
    term_of = {word: stable_hash(stem(word)) for word in wanted}
    counts, latest = find_holders(shards(connection), {*term_of.values()}, scope, _MESSAGES_READ)
    # The index also has withheld threads and unmasked secrets, so only the text itself is proof.
    text = "\n".join(
        f"{one.thread_title or ''}\n{one.content[:MOST_CHARACTERS]}"
        for one in messages_on(connection, latest).values()
    )
    shown, spelt = term_set(text), Counter(words(text))
    return {
        word: (counts[term], spelt[word])
        for word, term in term_of.items()
        if term in shown and (not as_spelt or word in spelt or is_english(word))
    }


def _words_of_names(connection: Connection) -> set[str]:
    """Return the words of authors' names and of given titles, which search finds unindexed."""
    names = (*store.authors(connection), *store.given_titles(connection).values())
    return set(words("\n".join(names)))
