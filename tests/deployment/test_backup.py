"""Follows the commands of docs/guide/backups.md."""

import os
import re
import shutil
import subprocess

import pytest

from tests.deployment.compose import ROOT
from tests.servers import Service, sample

ARTICLES = sample()


def documented(heading):
    """The commands that back up, and those that restore."""
    page = (ROOT / "docs" / "guide" / "backups.md").read_text()
    section = page.split(f"\n## {heading}\n")[1].split("\n##")[0]
    return re.findall(r"```sh\n(.*?)```", section, re.DOTALL)


def follow(commands, service, folder):
    subprocess.run(["sh", "-ec", commands], env=service.variables, cwd=folder, check=True)


def state(service, project):
    client = service.client
    labelled = [document for document in client.documents(project) if document.labels]
    results = client.assign(project, [article["text"][:80] for article in ARTICLES[:5]])
    answers = [(result.model, result.scores) for result in results]
    assert len(labelled) == len(ARTICLES) and all(scores for _, scores in answers)
    return labelled, answers, client.models(project), client.trainings(project)


@pytest.fixture
def folders(tmp_path):
    for name in ("old", "new"):
        (tmp_path / name).mkdir()
    return tmp_path / "old", tmp_path / "new"


def test_a_home_comes_back_with_its_results(tmp_path, folders):
    (back_up, restore), (old, new) = documented("A home"), map(Service, folders)
    with old:
        project = old.project(ARTICLES, retrain_every=None)
        before, results = state(old, project), old.published(project)
    follow(back_up, old, tmp_path)
    shutil.rmtree(old.home)

    follow(restore, new, tmp_path)
    with new:
        assert new.published(project) == results
        assert state(new, project) == before


def test_a_dump_of_a_running_service_comes_back(tmp_path, folders, postgres):
    back_up, restore = documented("PostgreSQL")
    path = f"{postgres.programs}{os.pathsep}{os.environ['PATH']}"
    old, new = (
        Service(folder, CLASSMARK_DATABASE_URL=postgres.new_database(), PATH=path) for folder in folders
    )
    with old:
        project = old.project(ARTICLES, retrain_every=None)
        before = state(old, project)
        follow(back_up, old, tmp_path)
    assert [path.stat().st_mode & 0o077 for path in tmp_path.glob("*.*")] == [0, 0]
    shutil.rmtree(old.home)

    follow(restore, new, tmp_path)
    with new:
        assert state(new, project) == before
        new.client.add(project, [{"text": "The striker scored twice.", "labels": ARTICLES[0]["labels"]}])
        assert new.client.train(project).model == 2
