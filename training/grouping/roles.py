"""Learns what everyday wording says of a message's part in an exchange."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit

from stack_pipeline.analysis.networks.features import Floats
from stack_pipeline.analysis.networks.text_features import PHRASES, ROLES, FeatureExtractor
from stack_pipeline.core.records import Message
from training.grouping.chats import FOLDS, Chat

_PENALTY = 3.0
_FEWEST_AUTHORS = 8  # so that no row is anyone's own turn of phrase


def role_tables(chats: Sequence[Chat], extractor: FeatureExtractor) -> list[Floats]:
    """A table for each fold, fitted on the others. Reading a training chat with a table that has
    not seen it keeps the networks from trusting the table more than it deserves."""
    examples = [(chat.fold, *example) for chat in chats for example in _roles(chat)]
    texts = (extractor.of_text(message.content) for _, message, _ in examples)
    phrases = [extractor.phrase_rows(text.body, text.words) for text in texts]
    authors = defaultdict(set)
    for (_, message, _), own in zip(examples, phrases, strict=True):
        for phrase in own:
            authors[phrase].add(message.author)
    sizes = np.array([len(own) for own in phrases])
    columns = np.concatenate(phrases)
    widespread = np.array([len(authors[row]) >= _FEWEST_AUTHORS for row in range(PHRASES)])
    values = (np.repeat(sizes**-0.35, sizes) * widespread[columns]).astype(np.float32)
    wording = csr_array((values, columns, np.cumsum([0, *sizes])), (len(sizes), PHRASES))
    wording.sum_duplicates()
    roles = np.array([[own[role] for role in ROLES] for _, _, own in examples], np.float32)
    folds = np.array([fold for fold, _, _ in examples])
    tables = [np.zeros((PHRASES, len(ROLES)), np.float32) for _ in range(FOLDS)]
    for fold, table in enumerate(tables):
        table[widespread] = _fit(wording[folds != fold][:, widespread], roles[folds != fold])
    return tables


def _roles(chat: Chat) -> Iterator[tuple[Message, dict[str, bool]]]:
    by_key = {message.key: message for message in chat.messages}
    topics: dict[str, list[Message]] = defaultdict(list)
    parent: dict[int, Message] = {}
    children: dict[int, list[str]] = defaultdict(list)
    for message in (message for message in chat.messages if message.key in chat.topic):
        topic = topics[chat.topic[message.key]]
        for key in chat.parents.get(message.key, [other.key for other in topic[-1:]]):
            parent[message.key] = by_key[key]
            children[key].append(message.author)
        topic.append(message)
    for topic in topics.values():
        for message in topic:
            before, after = parent.get(message.key, message), children[message.key]
            answers = before.author != message.author
            roles = {
                "opens": before is message,
                "closes": message is topic[-1],
                "continues_own": before is not message and not answers,
                "is_continued": message.author in after,
                "is_answered": any(author != message.author for author in after),
                "answers_question": answers and "?" in before.content,
                "answers_opening": answers and before is topic[0],
                "is_by_opener": message.author == topic[0].author,
                "comes_late": (message.created_at - before.created_at).total_seconds() > 600,
            }
            yield message, roles


def _fit(wording: csr_array, roles: Floats) -> Floats:
    """Logistic regressions. The base rates are left out, so unknown wording says nothing."""
    base = np.log(roles.mean(axis=0) / (1 - roles.mean(axis=0)))
    # Frequent phrases take smaller steps, without which the search needs ten times as many.
    step = (_PENALTY + 0.15 * (wording**2).sum(axis=0))[:, None] ** -0.5

    def loss(flat: Floats) -> tuple[float, Floats]:
        table = (flat.reshape(-1, len(ROLES)) * step).astype(np.float32)
        logits = wording @ table + base
        misfit = (np.logaddexp(0, logits) - roles * logits).sum(dtype=float)
        slope = wording.T @ (expit(logits) - roles) + _PENALTY * table
        return misfit + _PENALTY / 2 * (table**2).sum(dtype=float), (slope * step).ravel()

    start = np.zeros(wording.shape[1] * len(ROLES))
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 40})
    table: Floats = found.x.reshape(-1, len(ROLES)) * step
    return table
