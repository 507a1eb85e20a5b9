"""The running account of a stack."""

from collections import Counter

from stack_pipeline.embedding import Embedder
from stack_pipeline.records import Point, StackDay, Summary
from stack_pipeline.settings.summaries import SummarySettings
from stack_pipeline.text import STOP_WORDS, prose, shorten, words


def summarise_stack(day: StackDay, embedder: Embedder | None, settings: SummarySettings) -> Summary:
    main = max(day.messages[:3], key=lambda message: len(prose(message.content)))
    line = (prose(main.content) or main.content.strip()).partition("\n")[0][:200]
    counts = Counter(w for m in day.messages for w in words(m.content) if w not in STOP_WORDS)
    news = shorten(line, settings.summary_characters)
    before = day.previous or Summary(
        shorten(main.thread_title or line or main.conversation_name, settings.title_characters),
        news,
        news,
        tuple(word for word, _ in counts.most_common(5)),
    )
    points = (*before.points[-5:], Point("key_point", line, (main.key,), main.author))
    importance = len(day.messages) / (len(day.messages) + 10)
    return Summary(before.title, before.summary, news, before.keywords, points, importance)
