"""Fine-tunes the points encoder from MiniLM, and writes its files in place."""

import argparse
import logging
from pathlib import Path
from random import Random

import torch
from safetensors.torch import load_file

from stack_pipeline.core.settings.grouping import EmbeddingSettings
from stack_pipeline.models.embedding.files import model_files
from stack_pipeline.models.encoder import FOLDER, Vocabulary
from training.points.files import write_networks, write_vocabulary
from training.points.fitting import fit
from training.points.network import ContextNetwork, MessageNetwork
from training.points.topics import corpus_topics, exchange_topics, team_topics

_EXCHANGE_COPIES = 2


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.points", description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder of the labelled corpora")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", type=Path, default=FOLDER, help="another folder to write to")
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%X")

    torch.manual_seed(arguments.seed)
    torch.set_num_threads(1)
    pretrained = model_files(EmbeddingSettings())
    kept = write_vocabulary(pretrained.tokenizer, arguments.output)
    vocabulary = Vocabulary(arguments.output)
    corpus, teams = corpus_topics(arguments.corpora, vocabulary), team_topics("train", vocabulary)
    random = Random(arguments.seed)
    teams += [
        topic for _ in range(_EXCHANGE_COPIES) for topic in exchange_topics(vocabulary, random)
    ]
    message, context = MessageNetwork(load_file(pretrained.weights), kept), ContextNetwork()
    for epoch in fit(message, context, corpus, teams, random):
        write_networks(message, context, arguments.output)
        logging.info("wrote epoch %d to %s", epoch, arguments.output)


if __name__ == "__main__":
    main()
