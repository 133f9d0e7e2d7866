"""Rules: conditions on a document's domain, text or metadata that confine its answer to one branch."""

import contextlib
import re
import urllib.parse
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from classmark_engine.arrays import Flags
from classmark_engine.categories.hierarchy import Hierarchy, ancestors, is_within
from classmark_engine.categories.metadata.values import fold_text, normalize_values, read_metadata
from classmark_engine.categories.predictions import NONE_FLAGGED, Predictions, choose_best
from classmark_engine.categories.stored import StoredRule
from classmark_engine.contract import Answer, EngineError, Rule, Score
from classmark_engine.page import Content, Page

# A letter or digit of a script that puts spaces around its words: not Thai, Lao, Burmese, Khmer or CJK.
_SPACED = r"[^\W_\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
_APOSTROPHE = "\N{RIGHT SINGLE QUOTATION MARK}"
_TINY = np.float32(1e-30)


class _Facts:
    """The parts of one document that rules test. Each is computed only when a rule first needs it."""

    def __init__(self, document: Content) -> None:
        self._page = Page(text=document) if isinstance(document, str) else document

    @cached_property
    def host(self) -> str:
        """The URL's host with a leading dot, so that `example.com` does not match `badexample.com`."""
        url = self._page.url.strip()
        with contextlib.suppress(ValueError):
            return _fold_domain(urllib.parse.urlsplit(url if "//" in url else f"//{url}").hostname or "")
        return ""

    @cached_property
    def text(self) -> str:
        page = self._page
        return "\n".join(map(_fold_phrase, (page.title, page.description, page.text or page.rest)))

    @cached_property
    def metadata(self) -> dict[str, Any]:
        return read_metadata(self._page)


_Condition = Callable[[_Facts], bool]


class Rules:
    """A model's rules, in their order."""

    def __init__(self, rules: Sequence[StoredRule], categories: Sequence[str]) -> None:
        branches, hierarchy = [rule["then"] for rule in rules], Hierarchy(categories)
        self._conditions = [[_condition(*item) for item in rule["conditions"].items()] for rule in rules]
        self._allowed: Flags = np.array([hierarchy.categories_within(label) for label in branches])
        named = np.equal.outer(np.array(branches, object), np.array(categories, object))
        self._sole: Flags = named & (self._allowed.sum(axis=1, keepdims=True) == 1)

    def match(self, documents: Sequence[Content]) -> dict[int, int]:
        """Map the row of each document that matches a rule to the index of the first rule that it matches."""
        matches = {}
        for row, facts in enumerate(map(_Facts, documents)):
            for index, conditions in enumerate(self._conditions):
                if all(holds(facts) for holds in conditions):
                    matches[row] = index
                    break
        return matches

    def allowed(self, rules: Sequence[int], categories: NDArray[np.int32]) -> tuple[Flags, Flags]:
        """Return two masks shaped like `categories`, whose row i is tested against the rule `rules[i]`.

        The first marks the categories within the rule's branch. The second marks a category that the rule
        names, if it is the only one in that branch.
        """
        cells = np.array(rules)[:, None], categories
        return self._allowed[cells], self._sole[cells]

    def confine(self, predictions: Predictions, matches: dict[int, int], multi_label: bool) -> None:
        """Restrict each matched row's prediction, in place, to the categories that its rule allows."""
        rows, indices = np.array(list(matches)), list(matches.values())
        ruled, allowed = predictions.take(rows), self._allowed[indices]
        probabilities = (ruled.probabilities + _TINY) * allowed
        if multi_label:
            probabilities[self._sole[indices]] = 1
            ruled = ruled._replace(probabilities=probabilities, chosen=ruled.chosen & allowed)
        else:
            probabilities /= probabilities.sum(axis=1, keepdims=True).clip(_TINY)
            ruled = choose_best(probabilities, ruled.familiar, np.full(len(rows), NONE_FLAGGED))
        predictions.put(rows, ruled)


def confine_answer(answer: Answer, index: int, branch: str) -> None:
    """Apply the rule numbered `index` to an answer: keep only the labels and scores within `branch`.

    The answer becomes sure. If no label is left, `branch` itself is the label.
    """
    answer.sure, answer.rule = True, index
    answer.labels = [label for label in answer.labels or () if is_within(label, branch)] or [branch]
    within = [score for score in answer.scores or () if is_within(score["label"], branch)]
    answer.scores = within or [Score(label=branch, score=1.0)]


def check_rules(rules: Sequence[Rule], categories: Collection[str]) -> list[StoredRule]:
    """Return the rules as a model stores them. Each must lead to one of `categories` or to an ancestor."""
    known = {*categories, *ancestors(categories)} if rules else set()
    for index, rule in enumerate(rules):
        if rule.then not in known:
            raise EngineError(f"Rule {index} leads to {rule.then!r}, which is no category of this project.")
    return [StoredRule(conditions=dict(rule.conditions), then=rule.then) for rule in rules]


def _condition(name: str, wanted: str | bool | float) -> _Condition:
    """Return the test for one of a rule's conditions: `domain`, `phrase` or `metadata.KEY`."""
    if name == "domain":
        domain = _fold_domain(str(wanted))
        return lambda facts: facts.host.endswith(domain)
    if name == "phrase":
        phrase = _fold_phrase(str(wanted))
        start = f"(?<!{_SPACED})" if re.match(_SPACED, phrase) else ""
        end = f"(?!{_SPACED})" if re.match(_SPACED, phrase[-1:]) else ""
        whole_words = re.compile(start + re.escape(phrase) + end)
        return lambda facts: phrase in facts.text and bool(whole_words.search(facts.text))
    key, values = name.removeprefix("metadata."), set(normalize_values(wanted))
    return lambda facts: not values.isdisjoint(normalize_values(facts.metadata.get(key)))


def _fold_phrase(text: str) -> str:
    return fold_text(text).replace(_APOSTROPHE, "'")


def _fold_domain(domain: str) -> str:
    """Return a domain in its ASCII form, in lower case and with a leading dot."""
    with contextlib.suppress(UnicodeError):
        domain = domain.encode("idna").decode()
    return "." + domain.lower().rstrip(".")
