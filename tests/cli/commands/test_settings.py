import json

import pytest

from classmark_cli.commands.settings import _parse_changes


def test_words_json_and_lists_are_set_and_the_rest_is_kept(service):
    project = service.project(keep_models=3)
    changes = ["precision=0.9", "retrain_every=null", "stop_words=acme", "features=words", "features=stems"]
    changed = json.loads(service.cli("settings", project, *changes).stdout)
    assert changed == {
        "precision": 0.9,
        "retrain_every": None,
        "stop_words": ["acme"],
        "features": ["words", "stems"],
    }
    assert (
        json.loads(service.cli("settings", project).stdout).items() > (changed | {"keep_models": 3}).items()
    )


@pytest.mark.parametrize(
    ("change", "status", "cause"), [("precision", 2, "NAME=VALUE"), ("precision=NaN", 1, "precision")]
)
def test_a_bad_change_changes_nothing(service, change, status, cause):
    project = service.project(precision=0.8)
    done = service.cli("settings", project, "keep_models=2", change, check=False)
    assert done.returncode == status and cause in done.stderr
    kept = service.client.project(project)
    assert (kept.precision, kept.keep_models) == (0.8, 10)


@pytest.mark.parametrize(
    ("changes", "given"),
    [
        (["features=words, stems"], {"features": ["words", "stems"]}),
        (["stop_words=2024", "stop_words=true,ltd"], {"stop_words": ["2024", "true", "ltd"]}),
        (["stop_words=", "features=null"], {"stop_words": [], "features": None}),
        (['stop_words=["a,b"]'], {"stop_words": ["a,b"]}),
        (["feeds=https://a.example/?x=1,2"], {"feeds": ["https://a.example/?x=1,2"]}),
    ],
)
def test_features_and_stop_words_are_split_as_train_splits_them(changes, given):
    assert _parse_changes(changes) == given
