from random import Random

import numpy as np
import pytest

from benchmarks.encoding import MemoryEncodings
from stack_pipeline.analysis.networks.features import Choices, Features
from stack_pipeline.analysis.networks.ranker import load_networks
from stack_pipeline.core.settings.analysis import EmbeddingSettings
from stack_pipeline.models.files import READER_FILE, reader_files
from stack_pipeline.models.reader import Passage, Vocabulary, load_reader
from stack_pipeline.pipeline.groupers.local import load_extractor
from stack_pipeline_tests.chat import analyse, exports, record, sample_records
from training.grouping import variations
from training.grouping.chats import Chat
from training.grouping.examples import BEST, Example
from training.grouping.replay import Replay

ROWS = [
    record(
        f"{topic}.{n}", 5000 * topic + 60 * n, f"bob: line {n}", ("ann", "bob")[n % 2], gold=topic
    )
    for topic in range(12)
    for n in range(9)
]


@pytest.mark.parametrize(
    "vary",
    [
        lambda random: variations.crowded(ROWS, random),
        lambda random: variations.wandering(ROWS, 1, random),
        lambda random: variations.with_seconds(ROWS, 5, random),
        lambda random: variations.renamed(ROWS, (), 0.5, 4, random),
        lambda random: variations.in_sittings(ROWS, 0.5, random),
        lambda random: variations.reshuffled(ROWS, random),
        lambda random: variations.quicker(ROWS, 2, random),
        lambda random: variations.foreign(ROWS, random),
    ],
)
def test_a_variation_is_seeded_and_keeps_every_label(vary):
    varied = vary(Random(1))
    assert varied == vary(Random(1)) != ROWS
    assert {row["id"]: row["gold"] for row in varied} == {row["id"]: row["gold"] for row in ROWS}


def test_training_replays_a_chat_as_the_pipeline_groups_it(workspace):
    rows = [
        {name: row[name] for name in ("id", "created_at", "author", "content", "conversation_name")}
        for row in sample_records()[:250]
    ]
    messages, networks = Chat.of([row | {"gold": None} for row in rows]).messages, load_networks()
    replay = Replay(messages, load_extractor(EmbeddingSettings(), MemoryEncodings()))
    for step in (replay.link, replay.stack, replay.cut):
        step(networks)
    analyse(workspace, rows)
    exported = {row["id"]: row for row in exports(workspace)["messages"]}
    for field in ("unit", "stack", "episode"):
        own = getattr(replay, f"{field}_of")
        pairs = {(own[m.key], exported[m.id][f"{field}_id"]) for m in messages}
        assert len(pairs) == len(dict(pairs)) == len({theirs for _, theirs in pairs})


def test_the_numpy_ranker_knows_what_torch_learned():
    pytest.importorskip("torch", reason="needs the `train` extra")
    from training.grouping.fitting import Plan, fit

    pairs = np.random.default_rng(0).normal(50, 10, (2000, 3, 2)).astype(np.float16)
    right = np.where(pairs[..., 0].max(axis=1) > 55, pairs[..., 0].argmax(axis=1), 3)
    marks = (np.arange(3) == right[:, None]).astype(np.int8) * BEST
    names = ("own.one",), ("pair.size", "pair.noise")
    examples = [
        Example(np.ones(1, np.float16), *own, names) for own in zip(pairs, marks, strict=True)
    ]
    ranker = fit(examples, Plan(width=16, epochs=20, members=2), seed=0)
    features = Features(names[0], np.ones((1, 2000))), Features(names[1], pairs.transpose(2, 0, 1))
    chances = ranker(Choices(right, marks, np.ones((2000, 3), bool), *features))
    assert np.mean(chances.argmax(axis=1) == right) > 0.9


def test_the_reader_computes_what_its_torch_network_does():
    torch = pytest.importorskip("torch", reason="needs the `train` extra")
    from safetensors.torch import load_file

    from training.reader.network import ReaderNetwork

    files, passage = reader_files(""), Passage("Hall hire", "Bo: £90 for the evening")
    network = ReaderNetwork(files)
    assert not network.load_state_dict(load_file(READER_FILE), strict=False).unexpected_keys
    for question in ("How much is the hall?", "Who owns the hall?"):
        with torch.no_grad():
            exact = network([Vocabulary(files).tokenise(question, passage)]).item()
        assert load_reader("").odds(question, [passage]) == [pytest.approx(exact, abs=0.6)]
