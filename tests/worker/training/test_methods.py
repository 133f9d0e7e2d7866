"""Named methods as the service trains, stores and serves them."""

import json
import shutil

import pytest

from classmark.environment import Environment
from classmark.server.registry import Damaged, Registry
from classmark_engine.contract import Trained
from classmark_worker import artifacts
from tests.servers import Service
from tests.worker.training.test_retraining import made_up, next_topic


def test_a_method_is_served_explained_and_gated(service):
    project = service.project(
        made_up(0, 200), method="naive-bayes", features="word-ngrams", retrain_every=None
    )
    [result] = service.client.assign(project, [{"text": "Beta1 Beta2 Beta3 any4"}], include=["explanation"])
    assert result.scores[0]["label"] == "beta"
    assert result.explanation[0]["term"].startswith("Beta")
    service.client.add(project, made_up(200, 400, next_topic))
    assert service.client.train(project).status == "rejected"


def pretend_installed(folder, library, version):
    """Makes the processes that have `folder` on their path find this version of a library."""
    record = folder / f"{library}-{version}.dist-info"
    record.mkdir()
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {library}\nVersion: {version}\n")
    return record


def test_a_model_whose_library_is_gone_does_not_load(tmp_path, monkeypatch):
    record = pretend_installed(tmp_path, "someformat", "1.0")
    monkeypatch.syspath_prepend(tmp_path)
    registry, trained = Registry(Environment(home=tmp_path)), Trained({}, {}, {}, {}, {}, ("someformat",))
    checksum = artifacts.save(registry, "project", 1, trained, {})
    assert artifacts.load_trained(registry, "project", 1, checksum) == trained
    shutil.rmtree(record)
    with pytest.raises(Damaged, match=r"stored by someformat 1\.0, and this machine has none"):
        artifacts.load(registry, "project", 1, checksum, "model")


@pytest.mark.extras
def test_an_upgraded_library_starts_a_retraining_before_any_job_fails(tmp_path):
    libraries = tmp_path / "libraries"
    libraries.mkdir()
    record = pretend_installed(libraries, "lightgbm", "1.0")
    with Service(tmp_path, PYTHONPATH=str(libraries)) as service:
        project = service.project(made_up(0, 80), method="boosting", retrain_every=None)
        unmounted = service.project(made_up(0, 80), retrain_every=None)
    shutil.rmtree(record)
    shutil.rmtree(service.home / "models" / unmounted)
    with_no_service_running = service.cli("assign", project, "-", "--json", input="alpha1 alpha2")
    assert json.loads(with_no_service_running.stdout)["model"] == 2
    with service:
        assert service.client.trainings(project)[0].trigger == "repair"
        assert [model.damaged for model in service.client.models(unmounted)] == [False]
