import pytest

from classmark_engine.page import Page
from classmark_engine.text.language import language_of


@pytest.mark.parametrize(
    ("document", "language"),
    [
        ("The central bank raised its rates.", "en"),
        (Page(title="Die Zinsen steigen wieder"), "de"),
        ("佢哋今日唔得閒，聽日先嚟。", "zh"),  # Cantonese has no code of two letters
        ("12345", None),
        ("", None),
        ("\ud800", None),
    ],
)
def test_a_language_is_a_code_of_two_letters_or_none(document, language):
    assert language_of(document) == language
