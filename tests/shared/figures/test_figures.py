import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from classmark.figures import dendrogram, scatter
from classmark.figures.elements import markup
from classmark.figures.kinds import Axis, Dendrogram, Leaf, Merge, Point, Scatter
from classmark.figures.labels import Box, find_room, shorten, width
from classmark.figures.marks import Marks
from classmark.figures.scales import Scale
from classmark.figures.types import topics


@settings(max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 300), st.integers(0, 200), st.text(max_size=12)), max_size=30))
def test_labels_never_overlap_or_leave_the_frame(points):
    frame, taken = Box(0, 0, 300, 200), []
    placed = [box for x, y, text in points if (box := find_room(text, x, y, 4, frame, taken))]
    assert all(map(frame.contains, placed))
    assert not any(one.overlaps(other) for one, other in itertools.combinations(placed, 2))


@pytest.mark.parametrize("text", ["W" * 40, "高考" * 20, "i" * 80])
def test_a_long_label_is_cut_to_about_its_room(text):
    assert shorten(text, 100).endswith("…")
    assert 70 < width(shorten(text, 100)) < 105


def test_ticks_are_round():
    assert Scale([0.3, 47], 0, 1).ticks() == [10, 20, 30, 40]
    assert Scale([0.5, 30_000], 0, 1, logarithmic=True).ticks() == [1, 10, 100, 1000, 10_000]


def test_fifty_groups_get_fifty_marks():
    marks = Marks(map(str, range(50)))
    assert len({markup(marks.mark(str(group), 0, 0, 4)) for group in range(50)}) == 50


def test_a_circle_of_any_radius_is_round():
    assert "m-17.7 0a17.7 17.7 0 1 0 35.4 0" in Marks([]).mark(None, 0, 0, 17.66).attributes["d"]


def test_a_topics_groups_and_documents_can_be_told_apart():
    groups = {"cup, coach": 0.6, "oil, shares": 0.2}
    topic = {"name": "a", "share": 1, "coherence": 0, "groups": groups, "documents": ["9f3c", "untitled"]}
    result = {"topics": [topic], "coherence": 0, "diversity": 1, "titles": {"9f3c": "Late goal, late win"}}
    [row] = next(topics.figures(result)).items
    assert row[3:] == ["60% of cup, coach; 20% of oil, shares", "Late goal, late win; untitled"]


def test_points_that_coincide_each_get_their_label():
    figure = Scatter("", "", [Point(5, 5, "<b>")] * 2, (Axis("x", True), Axis("y")))
    drawn = markup(scatter.draw(figure)[0])
    assert drawn.count("&lt;b&gt;</text>") == 2 and "<b>" not in drawn and "nan" not in drawn


def test_a_chain_of_two_thousand_leaves_is_drawn_in_order():
    count = 2000
    merges = [Merge(count + n - 1 if n else 0, n + 1, n) for n in range(count - 1)]
    tree = Dendrogram("", "", [Leaf(f"leaf {n}") for n in range(count)], merges)
    assert tree.order() == list(range(count))
    assert markup(dendrogram.draw(tree)[0]).count(">leaf 1999</text>") == 1


def test_close_ticks_have_different_labels():
    drawn = markup(
        scatter.draw(Scatter("", "", [Point(1, 99.9), Point(2, 100.3)], (Axis("x"), Axis("y"))))[0]
    )
    assert drawn.count(">100</text>") == drawn.count(">100.2</text>") == 1
