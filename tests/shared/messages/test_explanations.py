"""The sentences that validation errors are put into."""

import hypothesis
import msgspec
import pytest
from hypothesis import strategies

from classmark.errors import Invalid
from classmark.messages import analyses, categories, clusters, documents, jobs, operations, validation
from classmark.messages.projects import Settings
from classmark_api import routes  # noqa: F401 (it fills the table)
from classmark_api.routing import ROUTES

RULE = {"if": {"phrase": "goal"}, "then": "sport"}
REQUESTS = list(dict.fromkeys(kind for route in ROUTES for kind in (route.body, route.query) if kind))


def refusal(kind, value):
    with pytest.raises(Invalid) as raised:
        validation.decode_json(msgspec.json.encode(value), kind)
    return raised.value


@pytest.mark.parametrize(
    ("kind", "value", "field", "sentence"),
    [
        (Settings, {"feeds": ["https://a.test", "example.org/feed.xml"]}, "feeds",
         ("Each entry of `feeds` must be a web address that starts with https:// or http:// and has no "
          "spaces, not 'example.org/feed.xml'.")),
        (Settings, {"keep_models": 0}, "keep_models",
         "`keep_models` must be a whole number from 1 to 1,000, not 0."),
        (Settings, {"precision": 95}, "precision",
         "`precision` must be a number that is above 0 and at most 1, not 95."),
        (Settings, {"retrain_every": "1h"}, "retrain_every",
         "`retrain_every` must be a number of seconds, from 1 to 10 billion, not '1h'."),
        (Settings, {"profile": "slow"}, "profile", "`profile` must be accurate or fast, not 'slow'."),
        (Settings, {"colect": True}, "colect", "There is no `colect`. Did you mean `collect`?"),
        (Settings, {"rules": [RULE, RULE | {"then": " "}]}, "rules[1].then",
         "`rules[1].then` must not be empty."),
        (Settings, {"rules": [RULE | {"if": {"domain": "a/b"}}]}, "rules",
         "'a/b' is no domain. Write it as example.org; subdomains are included."),
        (Settings, {"llm": {"url": "https://a.test"}}, "llm.model", "`llm.model` is missing."),
        (categories.Renaming, {"labels": {" ": "b"}}, "labels", "Each name in `labels` must not be empty."),
        (clusters.Naming, {"name": "x" * 201}, "name", "`name` may have at most 200 characters, not 201."),
        (clusters.Merging, {"ids": [1]}, "ids", "`ids` needs at least 2 entries, not 1."),
        (operations.KeyRequest, {"scope": "teach", "project": "My news"}, "project",
         "`project` must be up to 63 of a-z, 0-9, - and _, starting with a letter or digit, not 'My news'."),
        (analyses.Options, {"type": "map", "count": 1}, "count",
         "`count` must be a whole number from 2 to 5,000, not 1."),
        (analyses.Options, {"type": "pie"}, "type",
         "`type` must be compare, terms, words, topics, tree or map, not 'pie'."),
        (jobs.JobRequest, {"documents": "text"}, "documents", "`documents` must be a list, not 'text'."),
        (documents.Documents, [], None, "The request must be a JSON object, not a list."),
    ],
)  # fmt: skip
def test_a_wrong_value_gets_a_sentence_and_its_field(kind, value, field, sentence):
    error = refusal(kind, value)
    assert (error.field, error.detail) == (field, sentence)


def test_a_document_is_told_which_part_is_wrong():
    with pytest.raises(Invalid, match=r"^`text` must be text, not 5\.$"):
        validation.parse(b'{"text": 5}')


def nested(kind):
    """Yield a type and all the types in it."""
    yield kind
    fields = [field.type for field in getattr(kind, "fields", ())]
    single = [getattr(kind, name, None) for name in ("type", "item_type", "key_type", "value_type")]
    for part in filter(None, [*fields, *single, *getattr(kind, "types", ())]):
        yield from nested(part)


def test_every_pattern_of_a_request_has_words():
    kinds = [part for kind in REQUESTS for part in nested(msgspec.inspect.type_info(kind))]
    worded = {id(kind.type) for kind in kinds if "form" in (getattr(kind, "extra", None) or {})}
    patterns = [kind for kind in kinds if getattr(kind, "pattern", None) not in (None, r"\S")]
    assert patterns
    assert [kind.pattern for kind in patterns if id(kind) not in worded] == []


VALUES = strategies.recursive(
    strategies.sampled_from([None, True, -1, 0.5, 10**30, "", " ", "x", "x" * 5000]),
    lambda inner: (
        strategies.lists(inner, max_size=2)
        | strategies.dictionaries(strategies.sampled_from(["", "if", "then", "url", "label"]), inner)
    ),
    max_leaves=4,
)


@hypothesis.settings(max_examples=30)
@hypothesis.given(VALUES)
def test_no_field_of_any_request_is_refused_in_the_parsers_words(value):
    for kind in REQUESTS:
        for struct in nested(msgspec.inspect.type_info(kind)):
            for field in getattr(struct, "fields", ()):
                tag = {struct.tag_field: struct.tag} if struct.tag else {}
                try:
                    validation.decode_json(msgspec.json.encode(tag | {field.encode_name: value}), struct.cls)
                except Invalid as error:
                    for raw in ("Expected", "`$", "regex", "another type", "Object "):
                        assert raw not in error.detail
