"""Fits the reader's low-rank changes and its verdict's head, and writes their file in place."""

from random import Random

import torch
from safetensors.numpy import save_file

from stack_pipeline.core.settings.analysis import EmbeddingSettings
from stack_pipeline.models.embedder import load_embedder
from stack_pipeline.models.files import READER_FILE, reader_files
from stack_pipeline.models.reader import Vocabulary
from training.answers.cases import argument_parser, cases_of
from training.reader.examples import found_examples, written_examples
from training.reader.fitting import fit
from training.reader.network import ReaderNetwork


def main() -> None:
    parser = argument_parser("training.reader", __doc__)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    torch.manual_seed(given.seed)
    files, embedder, random = (
        reader_files(""),
        load_embedder(EmbeddingSettings()),
        Random(given.seed),
    )
    vocabulary, network = Vocabulary(files), ReaderNetwork(files)
    examples = list(written_examples(vocabulary))
    for case in cases_of(given.corpora, "train", embedder, given.keep):
        examples += found_examples(case, embedder, vocabulary, random)
    fit(network, examples, random)
    fitted = {name: own for name, own in network.named_parameters() if own.requires_grad}
    save_file({name: own.detach().half().numpy() for name, own in fitted.items()}, READER_FILE)


if __name__ == "__main__":
    main()
