import numpy as np
import pytest

from stack_pipeline.analysis.episodes.formula import formula_boundaries, marker_pattern
from stack_pipeline.core.records import Transcript
from stack_pipeline.core.settings import parse_settings
from stack_pipeline.core.settings.rules import EpisodeSettings
from stack_pipeline_tests.chat import message

PLAIN = "the oven needs a new seal"
MARKED = "by the way the oven is cold"


def boundaries(messages, cosine=1.0, **settings):
    def embed(texts):
        return np.array([[1, 0]] + [[cosine, (1 - cosine**2) ** 0.5]] * (len(texts) - 1))

    transcript = Transcript([], [message("0", 0, PLAIN), *messages])
    return formula_boundaries(transcript, EpisodeSettings(**settings), embed)


@pytest.mark.parametrize(
    ("gap", "text", "cosine", "score"),
    [
        (120, PLAIN, 1, 0.35 * 0.4),
        (900, PLAIN, 1, 0.35 * 0.7),
        (3600, PLAIN, 1, 0.35),
        (1, MARKED, 1, 0.25 * 0.8),
        (1, PLAIN, 0.2, 0.4 * 0.8),
        (3600, MARKED, 1, (0.35 + 0.2) * 1.2),
        (120, MARKED, 0.4, (0.14 + 0.2 + 0.24) * 1.3),
        (3600, MARKED, 0, 1),
    ],
)
def test_scores(gap, text, cosine, score):
    [found] = boundaries([message("1", gap, text)], cosine, boundary_threshold=0)
    assert found.score == pytest.approx(score)
    assert bool(boundaries([message("1", gap, text)], cosine)) == (score >= 0.6)


@pytest.mark.parametrize(("text", "cosine"), [(PLAIN, 0.5), ("two words", 0)])
def test_no_signal_from_a_like_or_a_short_message(text, cosine):
    assert not boundaries([message("1", 119, text)], cosine, boundary_threshold=0)


def test_signals_within_a_minute_form_one_candidate():
    after_gap = message("1", 3600, PLAIN)
    [found] = boundaries([after_gap, message("2", 3660, MARKED)])
    assert (found.key, found.signals) == (after_gap.key, {"marker": 0.8, "time": 1.0})
    assert not boundaries([after_gap, message("2", 3661, MARKED)])


@pytest.mark.parametrize(
    "text", ["Let’s TALK about it", "changing subject", "До речі", "до речи", "кстати", "next up:"]
)
def test_markers(text):
    assert marker_pattern(("next up",)).search(text)


def test_a_marker_is_whole_words():
    assert not marker_pattern().search("somewhat about right")


def test_variables_override_the_settings(monkeypatch):
    monkeypatch.setenv("EPISODE_LONG_GAP_SECONDS", "7200")
    stored = {"episodes": {"long_gap_seconds": 10, "short_gap_seconds": 5}}
    episodes = parse_settings(stored, "settings").episodes
    assert (episodes.long_gap_seconds, episodes.short_gap_seconds) == (7200, 5)
