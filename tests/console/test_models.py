"""Overruling the gate in the console."""

from tests.worker.training.test_pipeline import TELLING_WORDS
from tests.worker.training.test_retraining import made_up


def test_a_rejected_version_is_promoted_from_its_training(admin, service):
    name = service.project(made_up(0, 120), retrain_every=None)
    service.client.put_project(name, stop_words=TELLING_WORDS)
    admin.open(f"projects/{name}/training?id={service.client.train(name).id}")
    admin.sees("accuracy fell from")
    admin.press("Promote", "Promote")
    admin.sees("Version 2 was promoted by hand")
    assert service.client.project(name).model == 2
