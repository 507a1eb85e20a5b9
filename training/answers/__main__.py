"""Fits the rankers on the training questions, or the verdicts on dev, and stores their weights."""

import json
from pathlib import Path

from stack_pipeline.analysis.search import answers
from stack_pipeline.analysis.search.verdicts import read
from stack_pipeline.core.settings.analysis import EmbeddingSettings
from stack_pipeline.models.embedder import load_embedder
from stack_pipeline.models.reader import load_reader
from training.answers.cases import argument_parser, cases_of
from training.answers.fitting import fit_rankers, fit_verdicts


def main() -> None:
    parser = argument_parser("training.answers", __doc__)
    parser.add_argument("part", choices=("rankers", "verdicts"))
    given = parser.parse_args()
    embedder, models = load_embedder(EmbeddingSettings()), dict(answers.load_models())
    if given.part == "rankers":
        for name, own in {"meaning": embedder, "words": None}.items():
            models[name] = fit_rankers(list(cases_of(given.corpora, "train", own, given.keep)), own)
    else:
        # The reader has learned from the training questions, and would seem too sure on them.
        cases, reader = list(cases_of(given.corpora, "dev", embedder, given.keep)), load_reader("")
        readings = [
            read(one.query, answers.score_candidates(one.query, one.candidates, embedder), reader)
            for one in cases
        ]
        models["reader"] = fit_verdicts(cases, readings)
    file = Path(answers.__file__).with_name(answers.WEIGHTS_FILE)
    file.write_text(json.dumps(models, indent=1) + "\n")


if __name__ == "__main__":
    main()
