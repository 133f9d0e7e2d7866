"""A stand-in for an LLM's endpoint, and documents whose category it can tell."""

import json
import random

from tests.worker.sites import Site

PATH = "/v1/chat/completions"
TOPICS = ["sport", "money", "food"]


def documents(count, first=0, topics=TOPICS):
    """Unlabelled documents. Each starts with its id, which tells its category."""

    def text(number):
        draw, topic = random.Random(number), topics[number % len(topics)]
        words = [f"{topic}{draw.randrange(12)}" for _ in range(5)] + [
            f"w{draw.randrange(200)}" for _ in range(8)
        ]
        return " ".join([f"d{number}", *words])

    return [{"id": f"d{number}", "text": text(number)} for number in range(first, first + count)]


def asked_about(visit):
    """The id of the document in a call."""
    return json.loads(json.loads(visit.body)["messages"][-1]["content"])["document"].split()[0]


def topic_of(document_id):
    return TOPICS[int(document_id[1:]) % len(TOPICS)]


def reply(content):
    return 200, {}, json.dumps({"choices": [{"message": {"role": "assistant", "content": content}}]}).encode()


def right_answer(visit):
    return reply(json.dumps({"labels": [topic_of(asked_about(visit))]}))


class Chat(Site):
    """An endpoint that answers rightly until it is given another `answer`."""

    def __init__(self):
        super().__init__({PATH: lambda visit: self.answer(visit)})
        self.answer = right_answer

    def setting(self, daily_calls, **others):
        return {"url": f"{self.url}/v1", "model": "small", "daily_calls": daily_calls} | others
