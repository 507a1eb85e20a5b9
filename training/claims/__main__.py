"""Rewrites `claims.json`, and prints how the claims fare on the tuning chats."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import numpy as np

from benchmarks.catch_up import KINDS
from stack_pipeline.analysis.points.claims import CLAIMS_FILE
from training.claims.candidates import Candidate, Labelling, candidates
from training.claims.fitting import fit


def report(own: Sequence[Candidate], fitted: Sequence[float]) -> str:
    """For each labelling: the right ones among the claimed, and then among all that are likely."""
    *slopes, least = fitted
    cells = []
    for labelling in get_args(Labelling):
        judged = [one for one in own if one.labelling == labelling and one.is_right is not None]
        claimed = [one for one in judged if np.dot(slopes, one.signs) >= least]
        counts = (
            f"{sum(bool(o.is_right) for o in some)}/{len(some)}" for some in (claimed, judged)
        )
        cells.append(f"{labelling} {' of '.join(counts)}")
    return ", ".join(cells)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.claims", description=__doc__)
    parser.add_argument("corpora", type=Path)
    found, fitted = candidates(parser.parse_args().corpora), {}
    for kind in KINDS:
        own = [one for one in found if one.kind == kind]
        fitted[kind] = fit(own)
        print(f"{kind}: {report(own, fitted[kind])}")
    CLAIMS_FILE.write_text(json.dumps(fitted, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
