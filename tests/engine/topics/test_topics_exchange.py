import pytest

from classmark_engine.analyses.corpus import Corpus
from classmark_engine.analyses.types.topics import run
from classmark_engine.contract import EngineError
from tests.engine.themes import THEMES, texts_on_each

NO_DOCUMENTS = Corpus([], [], [])
FILES = {
    "vocab": "rocket = 0 = 8 3\nmoon = 2 = 2 1\norbit = 1 = 4 2\ngarlic = 3 = 3 1\n",
    "ifs": "3 0:1 1:1 2:6\n2 0:3 1:1\n1 0:2\n1 3:3\n",
    "docs": "Landing\nLaunch\nEngines\nSoup\n",
    "models": "3 0:9 1:5 2:2\n2 2:1 3:4\n",
}


def topics(files=FILES, corpus=NO_DOCUMENTS, **options):
    return sorted(run(corpus, files=files, **options)["topics"], key=lambda topic: topic["line"])


def probabilities(topic):
    return {word["word"]: word["probability"] for word in topic["words"]}


@pytest.mark.parametrize(
    ("options", "counts"),
    [
        ({}, {"rocket": 8, "orbit": 4, "moon": 2}),
        ({"probabilities": "share", "least": 60}, {"orbit": 4, "rocket": 2, "moon": 2}),
        ({"probabilities": "share", "least": 100}, {"orbit": 3, "moon": 2, "rocket": 1}),
        ({"probabilities": "count", "least": 2}, {"orbit": 4, "rocket": 2, "moon": 2}),
        ({"probabilities": "count", "least": 3}, {"orbit": 3, "moon": 2, "rocket": 1}),
    ],
)
def test_three_ways_to_give_words_probabilities(options, counts):
    found = probabilities(topics(**options)[0])
    assert list(found) == list(counts)
    assert found == pytest.approx({word: n / sum(counts.values()) for word, n in counts.items()}, abs=2e-6)


def test_a_topic_with_no_qualifying_document_has_no_probabilities():
    options = {"probabilities": "count", "least": 2, "against": "corpus"}
    first, second = topics(**options)
    assert probabilities(second) == {"garlic": None, "moon": None} and second["difference"] is None
    assert first["difference"] == pytest.approx({"jensen_shannon": 0.0782, "rank_overlap": 2 / 3}, abs=1e-3)
    files = run(NO_DOCUMENTS, files=FILES, export=True, **options)["files"]
    assert files["topics.probs.txt"] == "3 1:0.5 0:0.25 2:0.25\n0\n"
    assert "0.500000 orbit\n" in files["topics.summary.txt"] and "- garlic\n" in files["topics.summary.txt"]
    assert "\nSoup\n" in files["topics.documents.txt"]


@pytest.mark.parametrize("options", [{"least": 3}, {"probabilities": "share", "least": 101}])
def test_a_least_that_means_nothing_is_refused(options):
    with pytest.raises(EngineError, match="`least`"):
        topics(**options)


def test_documents_have_their_titles_or_else_their_numbers():
    assert topics()[1]["documents"] == ["Soup", "Landing"]
    assert topics({kind: text for kind, text in FILES.items() if kind != "docs"})[1]["documents"] == [
        "3",
        "0",
    ]


def test_topics_are_counted_in_the_project_if_there_is_no_inverted_file():
    corpus = Corpus(["a", "b"], ["Orbit, orbit, orbit!", "A rocket in soup"], [["space"], []])
    first = topics({"models": FILES["models"], "vocab": FILES["vocab"]}, corpus)[0]
    assert probabilities(first) == {"orbit": 0.75, "rocket": 0.25, "moon": 0}
    assert first["groups"] == {"space": 1}


def test_an_export_can_be_read_again():
    texts = texts_on_each(THEMES, 20)
    corpus = Corpus([f"text\n{number}" for number in range(len(texts))], texts, [()] * len(texts))
    result = run(corpus, method="minhash", count=5, export=True)
    files = {kind: result["files"][f"topics.{kind}"] for kind in FILES}
    again = run(NO_DOCUMENTS, files=files, count=5, export=True)
    assert again["files"] == result["files"]
    assert files["docs"].splitlines()[7] == "text 7"
    del files["models"]
    assert [topic["words"] for topic in topics(files, count=5)] == [
        topic["words"] for topic in topics(None, corpus, count=5)
    ]


def test_the_corpus_is_written_as_the_tool_reads_it():
    files = run(NO_DOCUMENTS, files=FILES, export=True)["files"]
    assert files["topics.corpus"] == "3 0:1 1:3 2:2\n2 0:1 1:1\n1 0:6\n1 3:3\n"
    assert files["topics.ifs"] == FILES["ifs"]
    assert sorted(files["topics.vocab"].splitlines()) == sorted(FILES["vocab"].splitlines())


def test_what_editors_do_to_files_changes_nothing():
    edited = {kind: "\ufeff" + text.replace("\n", " \r\n") + "\r\n" for kind, text in FILES.items()}
    edited["docs"] = edited["docs"].replace("Soup", "Soup\0")
    for kind in ("vocab", "ifs", "models"):
        edited[kind] = edited[kind].replace("\r\n", "\r\n\r\n").replace(" ", "\t ")
    assert topics(edited) == topics({**FILES, "vocab": "rocket\norbit\nmoon\ngarlic"}) == topics()


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("models", "1 0:1\n\n3 0:1 1:1", "Line 3 of the .models file: '3' should be the number of pairs"),
        ("models", "99999999999999 0:1", "Line 1 of the .models file: '99999999999999' should be"),
        ("models", "1 4:1", "Line 1 of the .models file: '4' is too high an id"),
        ("models", "2 1:1 1:2", "Line 1 of the .models file: '1' is listed twice"),
        ("models", " \n", "The .models file is empty"),
        ("ifs", "1 0:1\n1 0:-2", "Line 2 of the .ifs file: '0:-2' should be id:value"),
        ("ifs", "1 999999999:1", "Line 1 of the .ifs file: '999999999' is too high an id"),
        ("ifs", "1 0:1\n" * 5, "lists for 5 words, but the .vocab file has 4"),
        ("ifs", "0\n1 0:0", "counts no word"),
        ("vocab", "rocket = 0\norbit = 999999999", "Line 2 of the .vocab file: .* from 0 to 1"),
        ("vocab", "rocket = 0\norbit = 0", "Line 2 of the .vocab file: .* an id of its own"),
        ("vocab", "rocket = 0\norbit", "Line 2 of the .vocab file: 'orbit' should be like"),
        ("docs", "Landing\n\nEngines\nSoup", "Line 2 of the .docs file: '' is blank"),
        pytest.param("docs", "a\n" * 250_001, "more than 250,000 lines", id="long"),
        pytest.param("ifs", "1:1 " * 2_000_000, "Line 1 of the .ifs file: .* goes on for more", id="wide"),
    ],
)
def test_a_malformed_file_is_named_with_its_line(kind, text, message):
    with pytest.raises(EngineError, match=message):
        topics({**FILES, kind: text})


@pytest.mark.parametrize("kinds", ["models ifs", "vocab", "models vocab docs", "models vocab"])
def test_a_missing_file_is_asked_for(kinds):
    with pytest.raises(EngineError, match="Give"):
        topics({kind: FILES[kind] for kind in kinds.split()})
