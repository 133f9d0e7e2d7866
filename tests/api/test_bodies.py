"""A large JSON body is decoded in another way than a small one, and must give the same."""

import pytest

from classmark.errors import ClassmarkError
from classmark.messages.jobs import JobRequest
from classmark_api import bodies
from classmark_api.backpressure import LARGE_BODY_BYTES


def outcome(data):
    try:
        return bodies.parse_documents(JobRequest, data)
    except ClassmarkError as error:
        return error.code, error.detail.rstrip(".").split(", not ")[0]  # a large body is not quoted


@pytest.mark.parametrize(
    "data",
    [
        b'{"documents": [1, {"text": "a\\u0000"}, null, ""], "top": 5}',
        b'{"documents": []}',
        b'{"documents": {}}',
        b'{"documents": [], "top": 0}',
        b'{"documnets": []}',
        b'{"documents": [' + b"1," * 10_000 + b"1]}",
    ],
    ids=lambda data: data[:30].decode(),
)
def test_size_makes_no_difference(data):
    assert outcome(data + b" " * LARGE_BODY_BYTES) == outcome(data)
