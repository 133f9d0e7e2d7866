import pytest

from classmark_engine.categories.linear import hyperparameters


@pytest.fixture(scope="module")
def no_tuning():
    """Skip the search for hyperparameters, which takes most of a small training's time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hyperparameters, "_BUDGET", 0)
        yield
