"""Counts the messages of real chat that masking touches, and times it.

python -m benchmarks.masking CORPORA [--corpus NAME ...] [--show] [--hostile]
"""

import argparse
import time
from pathlib import Path

from benchmarks.corpora import read_corpus
from stack_pipeline.ingest.limits import MESSAGE_CHARACTERS
from stack_pipeline.text.masking import find_secrets

HOSTILE = ("word ", "a", ".", "key=", "pw=a1 ", "password for ", "://a:", "curl -u ", "eyJaB3dE5-")


def time_hostile_texts() -> None:
    """Each is one piece repeated, to a tenth of the longest message and to all of it."""
    for piece in HOSTILE:
        seconds = []
        for length in (MESSAGE_CHARACTERS // 10, MESSAGE_CHARACTERS):
            started = time.process_time()
            find_secrets(piece * (length // len(piece)))
            seconds.append(f"{length:,} characters in {time.process_time() - started:.2f} s")
        print(f"{piece!r}: {', '.join(seconds)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--corpus", nargs="+", default=["zulip-train"])
    parser.add_argument("--show", action="store_true", help="print each hit in its context")
    parser.add_argument("--hostile", action="store_true", help="also time texts built to be slow")
    arguments = parser.parse_args()
    for name in arguments.corpus:
        texts = [row["content"] for row in read_corpus(arguments.corpora, name)]
        touched = [(text, spans) for text in texts if (spans := find_secrets(text))]
        started = time.process_time()  # A second pass, as the first loads the rules.
        for text in texts:
            find_secrets(text)
        speed = len(texts) / (time.process_time() - started)
        print(
            f"{name}: {len(touched)} of {len(texts):,} messages touched "
            f"({len(touched) / len(texts):.3%}), {speed:,.0f} messages a second"
        )
        for number, (text, spans) in enumerate(touched if arguments.show else [], 1):
            for start, end in spans:
                before, after = text[max(0, start - 60) : start], text[end : end + 30]
                print(number, repr(f"{before}⟦{text[start:end][:80]}⟧{after}"))
    if arguments.hostile:
        time_hostile_texts()


if __name__ == "__main__":
    main()
