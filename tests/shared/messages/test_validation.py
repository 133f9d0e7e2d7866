import hashlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from classmark.errors import Invalid, Malformed
from classmark.messages import validation
from classmark.messages.documents import Documents
from classmark.server.ledger.job_spec import SEPARATOR

AWKWARD = st.text(
    st.sampled_from(["a", "u", "d800", "0000", "\\", '"', "\0", "\x1e", "\ud800", "\udc00", "é", "😀"]).map(
        lambda s: s[0]
    )
    | st.sampled_from("d80")
)


def parse(document):
    return validation.parse(json.dumps(document).encode())


@settings(max_examples=300)
@given(AWKWARD, st.sampled_from(["", "\\ud800", "\\u0000"]))
def test_only_lone_surrogates_and_nul_are_replaced(text, tail):
    body = json.dumps({"documents": [{"text": f"x{text}{tail}"}]}).encode()
    [raw] = validation.decode_json(body, Documents).documents
    expected = (
        f"x{text}{tail}".encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\0", "\ufffd")
    )
    assert validation.parse(raw).text == expected
    assert SEPARATOR not in bytes(raw)


@pytest.mark.parametrize(
    "body", [b'{"documents": ["a\x1eb"]}', b'{"documents": [[1,\x1e2]]}', b'{"documents": [!"a"]}']
)
def test_no_body_can_smuggle_in_the_ledgers_own_marks(body):
    with pytest.raises(Malformed):
        validation.decode_json(body, Documents)


def test_numbers_become_strings_and_one_label_a_list():
    document = parse({"id": 7.0, "text": "a", "labels": 3})
    assert (document.id, validation.labels_of(document)) == ("7", ["3"])


def test_a_missing_id_follows_from_all_of_the_content():
    documents = [{"text": "a"}, {"text": "a", "metadata": 1}, {"text": "a", "title": "t"}, {"html": "a"}]
    first, same, titled, page = (parse(document).id for document in documents)
    assert first == same
    assert len({first, titled, page}) == 3


@pytest.mark.parametrize(
    ("document", "word"),
    [
        ({"body": "a"}, "text"),
        ({"text": "a", "category": "b"}, "labels"),
        ({"text": ["a"]}, "text"),
        ({"text": "a", "date": "01/02/2027"}, "ISO 8601"),
        ({"text": "a", "id": "é" * 1001}, "2,000"),
        ("a", "object"),
    ],
)
def test_an_error_names_its_cause(document, word):
    with pytest.raises(Invalid, match=word):
        parse(document)


def test_an_invalid_document_keeps_its_id_and_metadata():
    kept = validation.recover_id_and_metadata(b'{"id": 5, "text": 7, "metadata": {"row": 2}}')
    assert (kept.id, kept.metadata) == ("5", b'{"row":2}')


def test_metadata_that_is_not_utf8_never_reaches_a_result():
    with pytest.raises(Invalid):
        validation.parse(b'{"text": "a", "metadata": "\xe9"}')


def test_a_page_s_default_id_is_that_of_the_release():
    page = {"title": "Été", "url": "https://example.org/", "html": "<p>Ça va 🙂"}
    spelled = "Été\0https://example.org/\0<p>Ça va 🙂\0"
    assert validation.parse(validation.encode(page)).id == hashlib.sha256(spelled.encode()).hexdigest()[:32]
