"""The service that people write themselves: Flask, one Celery task a document, a pickled pipeline."""

import functools
import json
import os

import celery
import flask
import joblib
import redis

STREAM = "textbook:results"

queue = celery.Celery("textbook", broker=os.environ.get("TEXTBOOK_REDIS"))
queue.conf.task_ignore_result = True
app = flask.Flask(__name__)


@functools.cache
def resources():
    return joblib.load(os.environ["TEXTBOOK_PIPELINE"]), redis.Redis.from_url(os.environ["TEXTBOOK_REDIS"])


@queue.task
def categorize(document):
    pipeline, results = resources()
    result = {"id": document["id"], "scores": [{"label": pipeline.predict([document["text"]])[0]}]}
    results.xadd(STREAM, {"result": json.dumps(result)})


@app.post("/jobs")
def submit():
    for document in flask.request.json["documents"]:
        categorize.delay(document)
    return {}, 202
