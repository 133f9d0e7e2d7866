"""fastText behind a Flask route that takes batches and stores nothing."""

import os

import flask

from benchmarks.peers import FastText

app = flask.Flask(__name__)
model = FastText.load(os.environ["FASTTEXT_MODEL"])


@app.post("/predict")
def predict():
    return model.predict([document["text"] for document in flask.request.json["documents"]]).tolist()
