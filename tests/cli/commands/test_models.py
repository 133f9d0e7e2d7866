"""`classmark promote`, after a rejection and as a rollback."""

from tests.worker.training.test_pipeline import TELLING_WORDS
from tests.worker.training.test_retraining import made_up


def test_a_rejected_setting_is_promoted_in_one_step_and_rolled_back_in_another(service):
    name = service.project(made_up(0, 120), retrain_every=None)
    rejected = service.cli("train", name, "--stop-words", ",".join(TELLING_WORDS), check=False)
    assert rejected.returncode == 1 and "accuracy fell from" in rejected.stderr
    assert f"classmark promote {name} 2" in rejected.stderr and "--batch" not in rejected.stderr
    service.client.promote(name, 2)
    assert "The setting stop_words is now []" in service.cli("promote", name, "1").stdout
