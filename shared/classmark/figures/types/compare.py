"""The figures of `compare`: a table of the methods, and a plot of accuracy against speed."""

from collections.abc import Iterator
from typing import Any

from classmark.figures.kinds import Axis, Figure, Point, Scatter, Table, short_number


def figures(result: dict[str, Any]) -> Iterator[Figure]:
    rows = result["rows"]
    yield Table(
        "Methods compared",
        f"Best first, on the same {result['folds']} folds of {result['documents']:,} documents.",
        ["method", "features", "accuracy", "macro F1", "fit, s", "documents/s", "size, MB"],
        [
            [
                row["method"],
                ", ".join(row["features"]) or "default",
                f"{row['accuracy']:.1%}",
                f"{row['macro_f1']:.1%}",
                f"{row['fit_seconds']:,.2f}",
                short_number(row["documents_per_second"]),
                f"{row['bytes'] / 1e6:,.2f}",
            ]
            for row in rows
        ],
    )
    yield Scatter(
        "Accuracy against speed",
        "Higher is more accurate, and further right is faster.",
        [
            Point(
                max(row["documents_per_second"], 0.1),
                100 * row["accuracy"],
                ", ".join([row["method"], *row["features"]]),
                radius=6,
            )
            for row in rows
        ],
        (Axis("Documents a second", logarithmic=True), Axis("Accuracy, %")),
    )
