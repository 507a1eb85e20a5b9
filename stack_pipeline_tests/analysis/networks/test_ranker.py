from dataclasses import replace

import numpy as np
import pytest

from stack_pipeline.analysis.networks.features import Features
from stack_pipeline.analysis.networks.ranker import RANKERS, load_networks, save_networks
from stack_pipeline.analysis.networks.window import Window
from stack_pipeline.analysis.units.pair_features import pair_choices
from stack_pipeline.core.errors import StacksError
from stack_pipeline_tests.chat import message, transcript


@pytest.mark.parametrize("name", RANKERS)
def test_every_weight_row_has_a_name_of_its_own(name):
    ranker = getattr(load_networks(), name)
    assert len(set(ranker.own)) == ranker.weights["own"].shape[1]
    assert len(set(ranker.pairs)) == ranker.weights["pair"].shape[1]


def test_features_in_another_order_are_refused(extractor, tmp_path):
    save_networks(load_networks(), tmp_path / "copy")
    ranker = load_networks(tmp_path / "copy").pairs
    said = [message("1", 0, "hi"), message("2", 9, "yo")]
    choices, _ = pair_choices(Window(said, 0, extractor), transcript([], said))
    assert np.array_equal(ranker(choices), load_networks().pairs(choices))
    backwards = Features(choices.own.names[::-1], choices.own.values[::-1])
    with pytest.raises(StacksError, match=r"trained on the feature cues\.opens"):
        ranker(replace(choices, own=backwards))
