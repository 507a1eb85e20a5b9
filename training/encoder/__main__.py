"""Trains the encoder from MiniLM, and writes its files in place."""

import argparse
import logging
from pathlib import Path
from random import Random

import torch
from torch import nn

from stack_pipeline.core.settings.analysis import EmbeddingSettings
from stack_pipeline.models.encoder import Vocabulary
from stack_pipeline.models.files import WEIGHTS_FOLDER, EncoderFiles, model_files
from stack_pipeline.text.parsing import parse
from training.encoder.distilling import STUDENT_LAYERS, Tokens, distil, teach
from training.encoder.files import write_encoder
from training.encoder.fitting import fit
from training.encoder.network import ContextNetwork, MessageNetwork
from training.encoder.texts import chat_texts, dictionary_texts
from training.encoder.topics import corpus_topics, exchange_topics, team_topics

_EXCHANGE_COPIES = 2


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.encoder", description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder of the labelled corpora")
    parser.add_argument("--wordnet", type=Path, default=Path("/usr/share/wordnet"))
    parser.add_argument("--teacher", type=Path, help="a file to keep the teacher in, and reuse")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", type=Path, default=WEIGHTS_FOLDER, help="another folder")
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%X")
    torch.manual_seed(arguments.seed)
    torch.set_num_threads(1)
    pretrained, random = model_files(EmbeddingSettings()), Random(arguments.seed)
    vocabulary = Vocabulary(pretrained.tokenizer)

    def tokenised(texts: list[str]) -> list[Tokens]:
        tokens = (tuple(vocabulary.tokenise(parse(text)).ids) for text in texts)
        return [own for own in tokens if len(own) > 2]

    chat = tokenised(chat_texts(arguments.corpora, random))
    other = tokenised(dictionary_texts(arguments.wordnet, random))

    teacher, context = MessageNetwork(pretrained.weights), ContextNetwork()
    both = nn.ModuleDict({"message": teacher, "context": context})
    if arguments.teacher and arguments.teacher.exists():
        both.load_state_dict(torch.load(arguments.teacher))
    else:
        teams = team_topics("train", vocabulary)
        teams += [
            one for _ in range(_EXCHANGE_COPIES) for one in exchange_topics(vocabulary, random)
        ]
        fit(teacher, context, corpus_topics(arguments.corpora, vocabulary), teams, random)
        if arguments.teacher:
            torch.save(both.state_dict(), arguments.teacher)

    targets = teach(teacher, MessageNetwork(pretrained.weights), chat, other)
    student = MessageNetwork(pretrained.weights, STUDENT_LAYERS)
    student.point_head.load_state_dict(teacher.point_head.state_dict())
    student.token_head.load_state_dict(teacher.token_head.state_dict())
    for epoch in distil(student, context, chat + other, targets, random):
        write_encoder(student, context, pretrained.tokenizer, EncoderFiles.under(arguments.output))
        logging.info("wrote epoch %d to %s", epoch, arguments.output)


if __name__ == "__main__":
    main()
