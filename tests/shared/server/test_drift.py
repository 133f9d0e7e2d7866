import collections
import random

import pytest

from classmark.server import drift


def hour(draw, count=300, unsure=0.03, sport=0.3, new_words=0.05, agreed=0.9):
    doubts, sporting = (sum(draw.random() < share for _ in range(count)) for share in (unsure, sport))
    counts = {"ok": count - doubts, "unsure": doubts, "label:sport": sporting, "label:rest": count - sporting}
    checked = {"corrected": 5, "confirmed": sum(draw.random() < agreed for _ in range(5))}
    return collections.Counter(counts | checked | {"new_words": round(1000 * new_words * count)})


def week(seed, **last_day):
    draw = random.Random(seed)
    return [hour(draw) for _ in range(48)] + [hour(draw, **last_day) for _ in range(24)]


def test_a_steady_project_gets_no_warning():
    assert not any(drift.warnings(week(seed)) for seed in range(20))


@pytest.mark.parametrize(
    ("change", "what", "words"),
    [
        ({"unsure": 0.2}, "unsure", "unsure, up from 3%"),
        ({"sport": 0.6}, "mix", "The mix has changed"),
        ({"new_words": 0.2}, "new_words", "20% of the words"),
        ({"agreed": 0.5}, "accuracy", "down from"),
    ],
)
def test_each_kind_of_drift_is_named(change, what, words):
    [(name, warning)] = drift.warnings(week(0, **change)).items()
    assert name == what
    assert words in warning


def test_a_few_answers_prove_nothing():
    draw = random.Random(0)
    assert not drift.warnings([hour(draw, count=20), hour(draw, count=20, unsure=1)])


def by_leaf(counts):
    """Spread an hour's answers on sport over six children, and the rest over six other labels."""
    sport, rest = counts.pop("label:sport") // 6, counts.pop("label:rest") // 6
    for child in "abcdef":
        counts.update({f"label:sport > {child}": sport, f"label:{child}": rest})
    return counts


def test_small_moves_of_many_children_are_a_drift_of_their_parent():
    assert "'sport' is" in drift.warnings(list(map(by_leaf, week(0, sport=0.6))))["mix"]


def test_the_mix_can_be_summed_to_a_level():
    counts = collections.Counter({"ok": 6, "label:a > x": 1, "label:a > y > z": 2, "label:b": 3})
    assert drift.periods({0: counts}, 1, level=1)[0].mix == {"a": 3, "b": 3}
    assert drift.periods({0: counts}, 1, level=2)[0].mix == {"a > x": 1, "a > y": 2, "b": 3}


def test_the_mix_can_be_cut_to_its_commonest_labels():
    hours = {0: {"label:a": 1, "label:b": 2}, 3600: {"label:a": 5, "label:c": 3}}
    periods = drift.with_top_labels(drift.periods(hours, 1), 1)
    assert [(period.mix, period.others) for period in periods] == [({"a": 1}, 2), ({"a": 5}, 3)]


def test_a_parent_may_have_more_labels_than_there_are_answers():
    hours = [collections.Counter({"ok": 300, "label:a > x": 300, "label:a > y": 300})] * 48
    assert not drift.warnings(hours)


def test_a_warning_ends_with_a_change_of_model_or_a_silent_day():
    hours = week(0, unsure=0.5)
    assert "unsure" in drift.warnings(hours, settled=len(hours) - 5)
    assert not drift.warnings(hours, settled=len(hours))
    assert not drift.warnings([*hours, *week(0)[:3]], settled=len(hours))
    assert not drift.warnings(hours + [drift.Counts()] * 24)
