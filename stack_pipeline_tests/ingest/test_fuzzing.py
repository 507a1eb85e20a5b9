"""However an export is damaged, reading it ends in messages or in one clear error."""

import copy
import os
import random

import pytest

from stack_pipeline.core.errors import InputError
from stack_pipeline.ingest.importing import import_paths
from stack_pipeline_tests.ingest.exports import ONE_OF_EACH, as_bytes, zipped

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "150"))
VALUES = [
    *(None, True, 0, -1, 1e308, float("nan"), 10**30, "", " ", "\0\ud800", "9" * 30, "1/2/3"),
    *("0001-01-01T00:00:00+23:00", "9999-12-31 23:59", "2026-03-02 09:00", "<a><![x", "<@>"),
    *([], {}, [None], [[]], {"": {}}, [{"text": []}], {"text": {"text": 1}}),
]
SCRAPS = [*(bytes([b]) for b in b'\0\n\r\t"\\,:[]{}<> 09/\xff\xe2'), b"9999", b"00", b"\xff\xfe"]


def damaged_bytes(data, rng):
    at, length = rng.randrange(len(data) + 1), rng.choice([0, 1, 1, 2, 20, 10_000])
    copied = data[rng.randrange(len(data) + 1) :][:30]
    return data[:at] + rng.choice([*SCRAPS, b"", copied]) + data[at + length :]


def damaged_value(value, rng):
    if not value or not isinstance(value, dict | list) or rng.random() < 0.08:
        return copy.deepcopy(rng.choice(VALUES))
    value = copy.copy(value)
    place = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del value[place]
    else:
        value[place] = damaged_value(value[place], rng)
    return value


def damaged(files, rng):
    files = dict(files)
    for _ in range(rng.randint(1, 3)):
        name = rng.choice(list(files))
        if isinstance(files[name], dict | list) and rng.random() < 0.85:
            files[name] = damaged_value(files[name], rng)
        else:
            files[name] = damaged_bytes(as_bytes(files[name]), rng)
    return files


@pytest.mark.parametrize("kind", ONE_OF_EACH)
def test_damaged_exports(kind, parse, tmp_path):
    outcomes = set()
    for seed in range(ROUNDS):
        try:
            files = damaged(ONE_OF_EACH[kind], random.Random(seed))
            outcomes.add(bool(parse(files, "America/New_York")))
        except InputError as error:
            assert str(error).startswith(str(tmp_path)), f"seed {seed} names no file"
            outcomes.add(False)
    assert outcomes == {True, False}


def test_damaged_zips_and_exports_go_through_to_the_archive(workspace, tmp_path):
    outcomes = set()
    for seed in range(ROUNDS // 6):
        rng = random.Random(seed)
        files = rng.choice(list(ONE_OF_EACH.values()))
        data = damaged_bytes(zipped(files), rng) if seed % 2 else zipped(damaged(files, rng))
        (tmp_path / "a.zip").write_bytes(data)
        try:
            import_paths(workspace, [tmp_path / "a.zip"])
            outcomes.add("imported")
        except InputError:
            outcomes.add("refused")
    assert outcomes == {"imported", "refused"}
