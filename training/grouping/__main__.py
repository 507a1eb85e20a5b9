"""Trains the grouping model from `irc-ubuntu-train` and `zulip-train`, and writes it in place."""

import argparse
import gc
import json
import logging
from pathlib import Path

from benchmarks.corpora import read_corpus
from stack_pipeline.analysis.networks.model_version import COMMON_WORDS_FILE, MODEL_FILE
from stack_pipeline.analysis.networks.network import save_networks
from stack_pipeline.core.settings.grouping import EmbeddingSettings
from stack_pipeline.models.embedding import load_embedder
from training.grouping.chats import training_chats
from training.grouping.common_words import common_words
from training.grouping.trainer import train


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.grouping", description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder of the labelled corpora")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%X")

    gc.disable()  # millions of examples and no cycles: collecting would only cost time
    irc, zulip = (read_corpus(arguments.corpora, f"{n}-train") for n in ("irc-ubuntu", "zulip"))
    everyday = common_words([irc, zulip])
    COMMON_WORDS_FILE.write_text(json.dumps(everyday, indent=0) + "\n", "utf-8")
    chats = training_chats(irc, zulip, everyday, arguments.seed)
    save_networks(train(chats, load_embedder(EmbeddingSettings()), arguments.seed), MODEL_FILE)
    logging.info("wrote %s", MODEL_FILE)


if __name__ == "__main__":
    main()
