import numpy as np
import pytest

from stack_pipeline.analysis.networks.window import equal_pairs


@pytest.mark.parametrize("seed", range(20))
def test_equal_pairs_are_those_that_comparing_all_would_find(seed):
    random = np.random.default_rng(seed)
    few, many = (random.integers(random.integers(1, 9), size=seed % n) for n in (7, 19))
    expected = np.argwhere(few[:, None] == many).tolist()
    assert sorted(np.column_stack(equal_pairs(few, many)).tolist()) == expected
