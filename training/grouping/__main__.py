"""Trains the grouping model from `irc-ubuntu-train`, `zulip-train` and the team chats."""

import argparse
import gc
import json
import logging
from pathlib import Path

from benchmarks.corpora import read_corpus
from stack_pipeline.analysis.networks.ranker import save_networks
from stack_pipeline.models.files import COMMON_WORDS_FILE, GROUPING_FILE
from training.grouping.chats import training_chats
from training.grouping.common_words import common_words
from training.grouping.trainer import Trainer


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.grouping", description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder of the labelled corpora")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=GROUPING_FILE, help="default: the shipped file")
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%X")

    gc.disable()  # millions of examples and no cycles: collecting would only cost time
    irc, zulip = (read_corpus(arguments.corpora, f"{n}-train") for n in ("irc-ubuntu", "zulip"))
    everyday = common_words([irc, zulip])
    COMMON_WORDS_FILE.write_text(json.dumps(everyday, indent=0) + "\n", "utf-8")
    chats = training_chats(irc, zulip, everyday, arguments.seed)
    save_networks(Trainer(chats, arguments.seed).train(), arguments.out)
    logging.info("wrote %s", arguments.out)


if __name__ == "__main__":
    main()
