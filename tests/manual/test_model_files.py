"""The guide to model files, followed to the letter."""

import polars as pl

from tests.manual.pages import Reader
from tests.servers import sample


def test_a_model_goes_to_production_and_into_a_batch_job(service, news, tmp_path):
    texts = [document["text"][:80] for document in sample()]
    pl.DataFrame({"text": [*texts, None]}).write_parquet(tmp_path / "articles.parquet")
    with Reader("docs/guide/model-files.md", service, tmp_path, {"staging": news}) as reader:
        assert "production now serves version 1" in reader.follow("Export and import")
        reader.follow("Score in a batch job")
        served = [result.scores[0]["label"] for result in service.client.assign("production", texts)]
    assert pl.read_parquet(tmp_path / "sorted.parquet")["category"].to_list() == [*served, None]
