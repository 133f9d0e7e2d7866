"""The setting that names an LLM as a project's labeller, and how its use is shown."""

import re
import urllib.parse
from typing import Annotated

from msgspec import UNSET, Meta, UnsetType

from classmark.messages.base import Reply, Request

LLM = "llm"
"""The `labelled_by` of the labels that the LLM gave."""


class LlmSettings(Request, frozen=True, kw_only=True):
    """An endpoint that speaks OpenAI's chat protocol, and how often it may be called."""

    url: Annotated[str, Meta(max_length=2000, description="Such as `https://api.openai.com/v1`.")]
    model: Annotated[str, Meta(pattern=r"\S", max_length=200)]
    daily_calls: Annotated[int, Meta(ge=0, le=1_000_000, description="The most calls in one day, in UTC.")]
    key: (
        Annotated[
            str,
            Meta(
                max_length=4000,
                description="Never shown again. If left out, it is kept while `url` stays the same.",
            ),
        ]
        | UnsetType
        | None
    ) = UNSET

    def __post_init__(self) -> None:
        is_plain = re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", self.url)
        if not (is_plain and urllib.parse.urlsplit(self.url).hostname):
            raise ValueError(
                "The LLM's `url` must look like https://host/v1, with no login or query. Give a key as `key`"
            )
        if self.key and not re.fullmatch(r"[!-~]*", self.key.strip()):
            raise ValueError("The LLM's `key` may hold only ASCII letters, digits and punctuation")


class LlmState(Reply, frozen=True, kw_only=True):
    """How a project's use of its LLM stands."""

    has_key: bool
    calls_today: int
    labels: Annotated[int, Meta(description="The documents whose labels are the LLM's.")]
    error: Annotated[str | None, Meta(description="Why the last call failed, if it did.")]
