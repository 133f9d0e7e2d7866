"""Learns the extractor's weights from wcxb's training split, and prints their F1 on unseen sites.

python -m benchmarks.learn_extraction CORPORA_FOLDER    (needs lightgbm)
"""

import sys
import zlib
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import lightgbm
import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge

from benchmarks.corpora import read
from benchmarks.extraction_examples import Example, examples
from classmark_engine.extraction.arrays import FeatureMatrix, Floats
from classmark_engine.extraction.features import block_features, context_features
from classmark_engine.extraction.forest import DEPTH, INNER_NODES, Forest
from classmark_engine.extraction.main_text import WEIGHTS, Weights, select_blocks
from classmark_engine.extraction.phrases import BUCKETS, Phrases

FOLDS = 4
BOOSTING = {
    "objective": "cross_entropy",
    "learning_rate": 0.08,
    "max_depth": DEPTH,
    "num_leaves": 40,
    "feature_fraction": 0.25,
    "min_sum_hessian_in_leaf": 10,
    "lambda_l2": 50,
    "max_bin": 63,
    "num_threads": 1,
    "verbose": -1,
}

Model = TypeVar("Model")


def learn(pages: list[Example]) -> tuple[Weights, list[Floats]]:
    """Return the weights, and each block's probability by a model that has not seen its site."""
    names, name_scores = _lexicon(pages, [page.tree.names for page in pages], _name_targets, min_sites=6)
    words, word_scores = _lexicon(pages, [page.tree.openings for page in pages], _block_targets, min_sites=12)
    rows = [
        block_features(page.tree, by_name, by_word * (not page.foreign))
        for page, by_name, by_word in zip(pages, name_scores, word_scores, strict=True)
    ]
    first, probabilities = _forest(pages, rows, trees=130)
    rows = [
        np.vstack([r, context_features(page.tree, c)])
        for page, r, c in zip(pages, rows, probabilities, strict=True)
    ]
    second, probabilities = _forest(pages, rows, trees=100)
    return Weights(names, words, first, second), probabilities


def _cross_fit(
    pages: list[Example], fit: Callable[[list[int]], Model], predict: Callable[[Model, int], Floats]
) -> tuple[Model, list[Floats]]:
    """Return a model of all pages, and each page's prediction by a model of other sites."""
    folds = [zlib.crc32(page.site.encode()) % FOLDS for page in pages]
    # Where most of the main text is not in the HTML, the labels mean little.
    usable = [n for n, p in enumerate(pages) if p.variant != "original" or _recall(p) > 0.6]
    models = [fit([n for n in usable if folds[n] != fold]) for fold in range(FOLDS)]
    return fit(usable), [predict(models[fold], n) for n, fold in enumerate(folds)]


def _recall(page: Example) -> float:
    return float(page.labels @ page.tree.sizes) / len(page.row["main_text"].encode())


def _name_targets(page: Example) -> tuple[Floats, Floats]:
    """The mean share of main text in the elements of each name, and how much each name counts."""
    tree = page.tree
    counts = np.bincount(tree.name_numbers)
    shares = tree.totals(tree.sizes * page.labels) / tree.element_sizes
    weights = np.bincount(tree.name_numbers, np.log1p(tree.element_sizes)) / np.sqrt(counts)
    # Names that differ only in their digits are one name.
    _, same, copies = np.unique(tree.names.checksums(), return_inverse=True, return_counts=True)
    weights /= np.sqrt(copies[same])
    return np.bincount(tree.name_numbers, shares) / counts, weights / weights.sum()


def _block_targets(page: Example) -> tuple[Floats, Floats]:
    return page.labels, np.full(len(page.labels), 1 / len(page.labels))


def _lexicon(
    pages: list[Example],
    phrases: list[Phrases],
    targets: Callable[[Example], tuple[Floats, Floats]],
    min_sites: int,
) -> tuple[Floats, list[Floats]]:
    """Fit a weight for each word that occurs on enough sites, by ridge regression."""

    def fit(chosen: list[int]) -> Floats:
        chosen = [n for n in chosen if pages[n].variant == "original"]
        sites = {(pages[n].site, bucket) for n in chosen for bucket in phrases[n].buckets.tolist()}
        common = np.bincount([bucket for _, bucket in sites], minlength=BUCKETS) >= min_sites
        matrix = sparse.vstack([_word_counts(phrases[n]) for n in chosen], format="csr")[:, common]
        labels, weights = np.hstack([targets(pages[n]) for n in chosen])
        lexicon = np.zeros(BUCKETS)
        lexicon[common] = Ridge(alpha=0.1, tol=0.01, solver="sparse_cg").fit(matrix, labels, weights).coef_
        return lexicon

    return _cross_fit(pages, fit, lambda lexicon, n: phrases[n].scores(lexicon))


def _word_counts(phrases: Phrases) -> sparse.csr_array:
    cells = np.ones(len(phrases.owners)), (phrases.owners, phrases.buckets)
    return sparse.csr_array(cells, shape=(phrases.count, BUCKETS))


def _forest(pages: list[Example], rows: list[FeatureMatrix], trees: int) -> tuple[Forest, list[Floats]]:
    random = np.random.default_rng(0)
    samples = [_sample(page, table, random) for page, table in zip(pages, rows, strict=True)]

    def fit(chosen: list[int]) -> Forest:
        table = np.vstack([samples[n] for n in chosen])
        data = lightgbm.Dataset(table[:, 2:].copy(), label=table[:, 0].copy(), weight=table[:, 1].copy())
        return _flatten(lightgbm.train(BOOSTING, data, trees).dump_model()["tree_info"])

    return _cross_fit(pages, fit, lambda forest, n: forest.predict(rows[n]))


def _sample(page: Example, rows: FeatureMatrix, random: np.random.Generator) -> FeatureMatrix:
    """Label, weight and features of some blocks, drawn by how much each one matters to its page's F1."""
    sizes = page.tree.sizes + 10
    weights = 50 * sizes / np.sqrt(sizes.sum() * (sizes @ page.labels + 100))
    odds = np.minimum(1, 120 * weights / weights.sum())
    table = np.column_stack([page.labels, weights / odds, rows.T]).astype(np.float32)
    return table[random.random(len(odds)) < odds]


def _flatten(trees: list[dict[str, Any]]) -> Forest:
    """Convert LightGBM's trees to complete trees in arrays."""
    forest = Forest(
        np.zeros((len(trees), INNER_NODES), np.uint8),
        np.zeros((len(trees), INNER_NODES), np.float32),
        np.zeros((len(trees), INNER_NODES + 1), np.float32),
    )

    def place(tree: int, position: int, node: dict[str, Any]) -> None:
        if position >= INNER_NODES:
            forest.leaves[tree, position - INNER_NODES] = node["leaf_value"]
            return
        forest.columns[tree, position] = node.get("split_feature", 0)
        forest.thresholds[tree, position] = node.get("threshold", 0)
        place(tree, 2 * position + 1, node.get("left_child", node))  # an early leaf fills all below it
        place(tree, 2 * position + 2, node.get("right_child", node))

    for number, tree in enumerate(trees):
        place(number, 0, tree["tree_structure"])
    return forest


def report(pages: list[Example], probabilities: list[Floats]) -> None:
    """Print the F1 over blocks for each kind of page."""
    results = defaultdict(list)
    for page, probability in zip(pages, probabilities, strict=True):
        sizes, chosen = page.tree.sizes, select_blocks(page.tree, probability)
        f1 = 2 * (sizes * page.labels)[chosen].sum() / (sizes[chosen].sum() + sizes @ page.labels)
        results[page.variant, "all"].append(f1)
        if page.variant == "original":
            results[page.variant, page.row["labels"][0]].append(f1)
    for (variant, kind), values in sorted(results.items()):
        print(f"{variant:10}{kind:15}{len(values):5} pages   F1 over blocks {np.mean(values):.3f}")


def main(corpora: Path) -> None:
    random = np.random.default_rng(0)
    pages = [page for row in read(corpora, "wcxb", "train") for page in examples(row, random)]
    weights, probabilities = learn(pages)
    weights.save(WEIGHTS)
    report(pages, probabilities)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
