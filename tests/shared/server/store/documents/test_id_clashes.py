"""Documents whose ids already stand for other content."""

import pytest

from classmark.errors import Conflict
from tests.servers import sample
from tests.shared.server.store.documents.stored_project import doc


def numbered(texts):
    return [doc(number, text, "x") for number, text in enumerate(texts, 1)]


SIGNATURE = " Kind regards from all of us at the help desk, which is open from nine to five on weekdays."


UNRELATED = {
    "articles": [document["text"] for document in sample()[:40]],
    "signed": [f"Ticket {number} is about part {number}{SIGNATURE}" for number in range(40)],
    "chinese": ["".join(chr(0x4E00 + 20 * number + at) for at in range(20)) for number in range(40)],
}


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
@pytest.mark.parametrize("kind", UNRELATED)
def test_unrelated_texts_under_known_ids_are_refused_but_edits_are_not(store, kind):
    first, second = UNRELATED[kind][:20], UNRELATED[kind][20:]
    with pytest.raises(Conflict, match="20 of these ids"):
        store.add(*numbered(first), *numbered(second), on_id_clash="refuse")
    store.add(*numbered(first), on_id_clash="refuse")
    with pytest.raises(Conflict, match="20 of these ids"):
        store.add(*numbered(second), on_id_clash="refuse")
    with pytest.raises(Conflict, match="20 of these ids"):
        store.add(*numbered(first), *numbered(second), on_id_clash="refuse")
    edited = numbered(f"Update: {text.upper()} Solved." for text in first)
    assert store.add(*edited, on_id_clash="refuse").updated == 20


def test_clashing_ids_can_keep_both_documents_or_replace_with_a_note(store):
    first, second = numbered(UNRELATED["articles"][:5]), numbered(UNRELATED["articles"][5:10])
    store.add(*first)
    assert store.add(*second, on_id_clash="keep").created == 5
    assert store.add(*first, *second, on_id_clash="keep").unchanged == 10
    assert store.add(*second).updated == 5
    assert "were replaced" in store.notes[0]
