import random

import numpy as np
import pytest

from classmark_engine.categories.named.occlusion import explain_by_occlusion
from classmark_engine.categories.training import train_categories
from tests.engine.categories.examples import scorer_of

THAI = {"sport": ["ฟุตบอล", "กีฬา", "แข่งขัน", "ประตู"], "health": ["แพทย์", "พยาบาล", "สุขภาพ", "วัคซีน"]}
CHINESE = {"sport": ["足球", "比赛", "冠军", "教练"], "health": ["医生", "医院", "健康", "疫苗"]}


def train_on(words):
    draw, labels = random.Random(0), list(words) * 20
    texts = ["".join(draw.choices(words[label], k=5)) for label in labels]
    return train_categories(texts, [[label] for label in labels])


@pytest.mark.parametrize("ranks", [False, True])
@pytest.mark.parametrize("words", [THAI, CHINESE])
def test_a_script_without_spaces_is_explained_by_whole_words(words, ranks, monkeypatch):
    monkeypatch.setattr("classmark_engine.categories.training.needs_ranker", lambda *_, **__: ranks)
    trained = train_on(words)
    assert ("ranker" in trained.model) == ranks
    [answer] = scorer_of(trained).assign(["".join(words["sport"])], explain=True)
    assert sorted(entry["term"] for entry in answer.explanation) == sorted(words["sport"])


def test_whole_words_are_left_out_to_explain_a_model_without_weights():
    found = explain_by_occlusion(
        "".join(THAI["sport"]), lambda texts: np.array([t.count("ฬ") for t in texts])
    )
    assert found == [{"term": "กีฬา", "weight": 1}]
