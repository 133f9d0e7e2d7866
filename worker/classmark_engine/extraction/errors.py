"""The error for a page that gives nothing to categorize."""

from classmark_engine.contract import EngineError

_DETAILS = {
    "script_shell": "The page has no content until its scripts run. Send the HTML as a browser rendered it.",
    "consent_wall": "The page only asks for consent to cookies. Send the HTML of the page behind it.",
    "empty_document": "The page has no text, title or description. Check that its HTML is complete.",
    "too_complex": "The page has too many elements, or nests them too deeply. Send its text instead.",
}


class NoContent(EngineError):
    """A page has no usable content. `code` says why, and the message what to send instead."""

    def __init__(self, code: str) -> None:
        super().__init__(code)
        self.code = code

    def __str__(self) -> str:
        return _DETAILS[self.code]
