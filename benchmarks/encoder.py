"""Documents embedded in a second of CPU time on one thread, beside sentence-transformers with the same model.

sentence-transformers needs other releases of some libraries than classmark does, so it runs in an environment
of its own. The two take turns, and each figure is the best of three rounds:

    OMP_NUM_THREADS=1 python -m benchmarks.encoder CORPORA OTHER/bin/python
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.corpora import read
from benchmarks.few_labels import MAX_TOKENS, MODELS

CORPORA = {"banking77": 600, "ag_news": 200, "bbc": 100}  # documents of each
ROUNDS = 3


def load(encoder, *, peer):
    """Return the function that embeds a list of texts."""
    if not peer:
        from classmark_engine.encoder.model import choose_encoder

        return choose_encoder("accurate", encoder).embed
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(MODELS[encoder], device="cpu")
    model.max_seq_length = MAX_TOKENS
    return model.encode


def rate(embed, corpora, name):
    texts = [row["text"] for row in read(corpora, name, "test")[: CORPORA[name]]]
    start = time.process_time()
    embed(texts)
    return len(texts) / (time.process_time() - start)


def compare(corpora, other_python, encoder):
    embed = load(encoder, peer=False)
    command = [other_python, "-m", "benchmarks.encoder", corpora, other_python, "--as-peer", encoder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
        for name in CORPORA:
            ours = theirs = 0
            for _ in range(ROUNDS):
                print(name, file=peer.stdin, flush=True)
                theirs = max(theirs, float(peer.stdout.readline()))
                ours = max(ours, rate(embed, corpora, name))
            print(f"{encoder:<13}{name:<10}{ours:>10,.0f}{theirs:>23,.0f}{ours / theirs:>7.1f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("other_python", help="the Python of an environment that has sentence-transformers")
    parser.add_argument("--as-peer", choices=MODELS, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.as_peer:
        embed = load(arguments.as_peer, peer=True)
        for name in sys.stdin:
            print(rate(embed, arguments.corpora, name.strip()), flush=True)
        return
    print(f"{'encoder':<13}{'corpus':<10}{'classmark':>10}{'sentence-transformers':>23}{'ratio':>7}")
    for encoder in MODELS:
        compare(arguments.corpora, arguments.other_python, encoder)


if __name__ == "__main__":
    main()
