"""A trainer that tests step by hand, on storage with no workers."""

import json

import pytest

from classmark.environment import Environment
from classmark.server.services import Services
from classmark.server.store import projects
from classmark.server.store.documents import batches, corpus
from classmark.server.store.training import trainings, versions
from classmark_worker.training import dataset, pipeline

on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


class Trainer:
    def __init__(self, services):
        self.services, self.database = services, services.database
        self.folder = services.environment.folder("models") / "news"

    @property
    def project(self):
        return projects.find(self.database, "news")

    def run(self, function, *arguments):
        with self.database.begin() as db:
            return function(db, self.project.id, *arguments)

    def put(self, **settings):
        with self.database.begin() as db:
            projects.put(db, "news", settings)

    def add(self, documents):
        encoded = [json.dumps(document).encode() for document in documents]
        return self.run(batches.add, *batches.parse_documents(encoded)).batch

    def step(self):
        """Run the next training, and return its record."""
        assert pipeline.run_next_training(self.services)
        with self.database.begin() as db:
            return next(one for one in trainings.listing(db, self.project) if one.status != "queued")

    def train(self, documents=(), trigger="request"):
        self.add(documents)
        self.run(trainings.request, trigger)
        return self.step()

    def read(self):
        with self.database.begin() as db:
            return dataset.read(db, self.project, corpus.extent(db, self.project.id, []))

    def repair(self):
        self.run(versions.mark_damaged, self.project.serving)
        return self.step()

    def version(self, number):
        with self.database.begin() as db:
            return versions.find(db, self.project, number, "members")


@pytest.fixture
def trainer(database, redis_url, tmp_path):
    url = database.url.render_as_string(hide_password=False)
    trainer = Trainer(Services(Environment(home=tmp_path, redis_url=redis_url, database_url=url)))
    yield trainer
    trainer.database.dispose()
