"""The guide to labelling with an LLM, followed to the letter against a stand-in."""

import zipfile

from tests.manual.pages import Reader
from tests.worker.chat import TOPICS, Chat, documents


def test_an_llm_labels_and_its_labels_are_taken_out(service, tmp_path, monkeypatch):
    (tmp_path / "articles.csv").write_text("\n".join(["text", *(one["text"] for one in documents(24))]))
    (tmp_path / "categories.csv").write_text("\n".join(["category", *TOPICS]))
    monkeypatch.setitem(service.variables, "OPENAI_API_KEY", "sk-hidden")
    with Chat() as chat:
        # With `fast`, so that no encoder has to be downloaded.
        changes = {"https://api.openai.com/v1": f"{chat.url}/v1 --profile fast"}
        with Reader("docs/guide/llm.md", service, tmp_path, changes) as reader:
            report = reader.follow("Name an endpoint")
            assert "labelled 24 documents" in report
            assert "agreement with the LLM" in report
            assert {visit.headers["Authorization"] for visit in chat.visits} == {"Bearer sk-hidden"}
            reader.follow("Check its labels")
            assert len((tmp_path / "from-llm.csv").read_text().splitlines()) == 1 + 24
            for name in ("articles", "articles-copy"):
                service.cli("train", name, tmp_path / "from-llm.csv")
                assert service.call("GET", f"/v1/projects/{name}")["llm_state"]["labels"] == 24
            service.cli("export", "articles", "--model", "1", "-o", tmp_path / "articles.model")
            assert "24" in reader.follow("Stop, or take its labels out")
            project = service.call("GET", "/v1/projects/articles")
    assert project["llm"] == chat.setting(0, model="gpt-4o-mini")
    assert project["llm_state"] == {"has_key": True, "calls_today": 24, "labels": 0, "error": None}
    with zipfile.ZipFile(tmp_path / "articles.model") as archive:
        assert not any(b"sk-hidden" in archive.read(name) for name in archive.namelist())
    holders = {
        path.name for path in service.home.rglob("*") if path.is_file() and b"sk-hidden" in path.read_bytes()
    }
    assert holders and all(name.startswith("classmark.db") for name in holders)  # no log, queue or model
    assert "sk-hidden" not in service.log.read_text()
