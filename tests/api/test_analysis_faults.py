"""An analysis that kills its trainer, or does not end."""

import pytest

from tests.servers import Service, sample, until

# Loaded by the trainer. The one stop word of a project tells its analysis how to misbehave.
SABOTAGE = """
import os, sys, time
if "classmark_worker" in sys.orig_argv and "trainer" in sys.orig_argv:
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    from classmark.server.store.training import leases
    from classmark_worker.training import analyses, lease
    analyses.MAX_BLOCKING_SECONDS = analyses._CLAIM_SECONDS = leases.LEASE_SECONDS = 0
    lease.MAX_DEATHS = 1

    class Sabotaged:
        def run(corpus):
            (fault,) = corpus.stop_words
            if fault.endswith("once") and os.path.exists(fault):
                os.remove(fault)
                os.kill(os.getpid(), 9)
            if fault == "always":
                os.kill(os.getpid(), 9)
            while fault == "endless":
                time.sleep(0.05)
            return {}

    analyses.lookup = type("Lookup", (), {"find": lambda *_: Sabotaged})
"""


@pytest.fixture(scope="module")
def victim(tmp_path_factory):
    with Service.sabotaged(tmp_path_factory.mktemp("victim"), SABOTAGE) as running:
        yield running


def project(victim, fault):
    name = victim.project(stop_words=[str(fault)], retrain_every=None)
    victim.client.add(name, sample()[::5])
    return name


def running(victim, name):
    analysis_id = victim.http.post(f"/v1/projects/{name}/analyses", json={"type": "terms"}).json()["id"]
    until(lambda: victim.client.analysis(name, analysis_id).documents)
    return analysis_id


def test_an_analysis_survives_one_death_and_gives_up_after_more(victim, tmp_path):
    (tmp_path / "once").touch()
    assert victim.client.analyze(project(victim, tmp_path / "once"), "terms").status == "done"
    assert not (tmp_path / "once").exists()
    assert "died 2 times" in victim.client.analyze(project(victim, "always"), "terms").reason


def test_an_endless_analysis_can_be_deleted_and_gives_way_to_a_training(victim):
    name = project(victim, "endless")
    victim.http.delete(f"/v1/projects/{name}/analyses/{running(victim, name)}")
    second = running(victim, name)
    assert victim.client.train(victim.project()).status == "failed"  # for lack of documents, so it has run
    assert "a training was waiting" in victim.client.analysis(name, second).reason
