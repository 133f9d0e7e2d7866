"""The figures of `map`: the map of the documents, and the size of each group."""

import collections
from collections.abc import Iterator
from typing import Any

from classmark.figures.kinds import Figure, Point, Scatter, Table


def figures(result: dict[str, Any]) -> Iterator[Figure]:
    points = result["points"]
    radius = 5 if len(points) < 300 else 3.5 if len(points) < 2000 else 2.5
    yield Scatter(
        "Map of the documents",
        "Near documents are alike; long distances and directions mean nothing. Point at one for its title.",
        [
            Point(point["x"], point["y"], "", f"{point['title']}\n{point['id']}", point["group"], radius)
            for point in points
        ],
        names_groups=True,
    )
    sizes = collections.Counter(point["group"] for point in points)
    yield Table(
        "On the map",
        "",
        ["group", "documents"],
        [["no group" if group is None else group, f"{size:,}"] for group, size in sizes.most_common()],
    )
