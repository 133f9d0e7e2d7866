"""A setting is refused when it is made if, and only if, the engine would refuse its features."""

import pytest

from classmark.errors import Invalid
from classmark.messages import catalogue
from classmark.messages.catalogue import EXTRAS
from classmark_engine import lookup
from classmark_engine.features.weightings import LABELLED_WEIGHTINGS


@pytest.fixture(autouse=True)
def every_extra(monkeypatch):
    monkeypatch.setattr(catalogue, "EXTRAS", {})


def accepted(method, *features):
    try:
        catalogue.check("invalid_setting", "categories", method, features)
    except Invalid:
        return False
    return True


@pytest.mark.extras
@pytest.mark.parametrize("view", catalogue.FEATURES["views"])
def test_a_view_takes_what_changes_it(view):
    changes = catalogue.FEATURES["weightings"] | catalogue.FEATURES["options"]
    supported = lookup.find("features.views", view).View.supported_options
    assert {name for name in changes if accepted("svm", view, name)} == supported


@pytest.mark.extras
def test_a_deep_method_takes_what_it_reads():
    from classmark_engine.categories.named.deep.method import SUPPORTED_FEATURES

    assert {name for name in catalogue.ALL_FEATURES if accepted("cnn", name)} == set(SUPPORTED_FEATURES)


def test_the_weightings_that_need_labels_are_the_engines():
    assert catalogue._NEED_LABELS == LABELLED_WEIGHTINGS


def test_the_engine_names_the_same_extras():
    assert set(lookup.EXTRAS.values()) == EXTRAS.keys()
    assert all(module in EXTRAS[extra] for module, extra in lookup.EXTRAS.items())
