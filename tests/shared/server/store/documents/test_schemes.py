"""Stored schemes: importing and editing them, the labels that they accept, and renames within them."""

import collections
import contextlib
import random

import pytest

from classmark.errors import ClassmarkError, Conflict, Invalid
from classmark.messages.categories import CategoryEdit, CategoryFilter, SchemeCategory
from classmark.schemes import fold, with_ancestors
from classmark.server.store import projects
from classmark.server.store.documents import (
    categories,
    category_edits,
    category_listing,
    listing,
    removal,
    rename_log,
    renaming,
    rule_labels,
    scheme_import,
)
from tests.shared.server.store.documents.stored_project import doc

SCHEME = [
    SchemeCategory("Sports", "1"),
    SchemeCategory("Sports > Tennis", "http://example.org/topics/2", "Rackets", ["lawn tennis"]),
    SchemeCategory("Sports > Other", "3"),
    SchemeCategory("Money > Other", "4"),
]


@pytest.fixture
def closed(store):
    store.run(scheme_import.import_scheme, SCHEME, closed=True)
    return store


def labels(store):
    return {name: given for name, (_, given) in store.labelled().items()}


def listed(store, **wanted):
    return {
        c.label: c.documents for c in store.run(category_listing.page, CategoryFilter(**wanted)).categories
    }


def put(store, **settings):
    with store.engine.begin() as db:
        return projects.put(db, "news", settings)[0].settings


def test_a_label_is_a_path_an_id_a_name_or_an_alias(closed):
    uri = SCHEME[1].id
    given = ["sports > TENNIS", uri, f"<{uri}>", "topic:2", "tennis", "Lawn Tennis"]
    added = closed.add(*(doc(text, text, text) for text in given))
    assert (added.errors, added.notes) == ([], [])
    assert listed(closed) == {
        "Sports > Tennis": 6, "Sports": 0, "Sports > Other": 0, "Money": 0, "Money > Other": 0,
    }  # fmt: skip


def test_a_closed_scheme_refuses_unknown_and_ambiguous_labels(closed):
    before = closed.run(categories.declared)
    unknown, ambiguous = closed.add(doc("a", "1", "Tenis"), doc("b", "2", "3"), doc("c", "3", "Other")).errors
    assert (unknown.index, unknown.code) == (0, "unknown_label")
    assert "The nearest: 'Sports > Tennis'" in unknown.message
    assert (ambiguous.index, ambiguous.code) == (2, "ambiguous_label")
    assert "'Sports > Other', 'Money > Other'" in ambiguous.message
    assert (labels(closed), closed.run(categories.load).categories) == ({"b": ["Sports > Other"]}, before)
    with pytest.raises(Invalid, match="not in the project's scheme"):
        put(closed, categories={"Golf": "Clubs"})


def test_an_open_scheme_notes_a_label_that_is_a_letter_away(store):
    first = store.add(
        *(doc(str(n), str(n), "politics", "level 1", "UK") for n in range(5)), doc("a", "a", "poltiics")
    )
    second = store.add(doc("b", "b", "politcs", "level 2", "US"))
    for added, slip in ((first, "poltiics"), (second, "politcs")):
        [note] = added.notes
        assert note.startswith(f"{slip!r} is a new category, one letter away from 'politics'")


def test_a_thesaurus_gets_no_notes_on_typos(store):
    store.add(doc("a", "a", "Druck", *(f"subject {n}" for n in range(1000))))
    assert not store.add(doc("b", "b", "Drucke")).notes


def test_a_parent_is_not_taken_for_a_child_of_its_name(store):
    store.add(doc("a", "one", "Debt > Mortgage"))
    store.add(doc("b", "two", "Mortgage"), doc("c", "three", "mortgage > Rates"))
    assert labels(store) == {"a": ["Debt > Mortgage"], "b": ["Mortgage"], "c": ["Mortgage > Rates"]}


def test_categories_are_paged_searched_and_listed_by_parent(closed):
    closed.add(doc("a", "one", "4"))
    seen, after = [], None
    for _ in range(3):
        page = closed.run(category_listing.page, CategoryFilter(limit=2, after=after))
        seen, after = seen + page.categories, page.next
    assert (seen, after) == (closed.run(category_listing.in_use), None)
    assert [(c.label, c.children) for c in seen[:2]] == [("Money > Other", 0), ("Sports", 2)]
    assert list(listed(closed, parent="")) == ["Sports", "Money"]
    assert list(listed(closed, parent="sports", search="LAWN")) == ["Sports > Tennis"]


def test_a_search_puts_the_closest_name_first_however_rare_it_is(store):
    names = ["Art", "Fine > Art", "Artists", "Modern art", "Parties", "Art > Prices"]
    for count, name in enumerate(names, 1):
        store.add(*(doc(f"{name}{n}", "text", name) for n in range(count)))
        assert listed(store, search="art")[name] == count
    seen, after = [], None
    for _ in range(3):
        page = store.run(category_listing.page, CategoryFilter(search=" ART", limit=2, after=after))
        seen, after = seen + [category.label for category in page.categories], page.next
    assert (seen, after, page.total) == (names, None, 6)


def test_a_moved_branch_keeps_its_details_and_goes_back_whole(closed):
    closed.add(doc("a", "one", "Tennis"))
    before = closed.run(categories.declared)
    moved = closed.run(renaming.rename, {"Sports": "Leisure > Games"})
    added = closed.add(doc("b", "two", SCHEME[1].id), doc("c", "three", "Sports > Tennis"))
    assert closed.run(category_listing.sizes) == {"Leisure > Games > Tennis": 3}
    assert "has been renamed" in added.notes[0]
    assert closed.run(categories.load).get("Leisure > Games > Tennis").description == "Rackets"
    assert closed.run(categories.declared, 0) == before
    closed.run(removal.take_out, moved.batch)
    assert closed.run(category_listing.sizes) == {"Sports > Tennis": 3}
    assert closed.run(categories.load).categories == before
    with pytest.raises(Invalid, match="below itself"):
        closed.run(renaming.rename, {"Sports": "Sports > Tennis > All"})


def test_a_merged_category_is_reached_by_both_ids_until_the_merge_is_undone(closed):
    before = closed.run(categories.declared)
    closed.add(doc("a", "one", "3"))
    merge = closed.run(renaming.rename, {"Sports > Other": "Money > Other"})
    closed.add(doc("b", "two", "3"))
    assert closed.run(category_listing.sizes) == {"Money > Other": 2}
    assert closed.run(categories.load).get("Money > Other").id == "4"
    closed.run(removal.take_out, merge.batch)
    assert closed.run(categories.declared) == before
    assert labels(closed) == {"a": ["Sports > Other"], "b": ["Money > Other"]}


def test_a_rename_onto_a_name_that_is_merged_away_is_undone(store):
    store.add(doc("a", "one", "x"), doc("b", "two", "y"), doc("c", "three", "z"))
    before = labels(store)
    store.run(removal.take_out, store.run(renaming.rename, {"x": "y", "y": "z"}).batch)
    assert labels(store) == before


def test_the_settings_follow_renames_merges_and_their_undoing(store):
    described = {"sport": "Matches", "tech": "Chips", "business": "Firms"}
    put(store, categories=described, rules=[{"if": {"phrase": "goal"}, "then": "sport"}])
    renamed = store.run(renaming.rename, {"sport": "games", "tech": "business"})
    settings = put(store)
    assert settings.categories == {"games": "Matches", "business": "Firms; Chips"}
    assert settings.rules[0].then == "games"
    assert put(store, categories=settings.categories) == settings
    store.run(removal.take_out, renamed.batch)
    assert (put(store).categories, put(store).rules[0].then) == (described, "sport")
    put(store, categories={"tech": "Phones"})
    assert store.run(categories.declared) == [SchemeCategory("tech", description="Phones")]


def test_an_old_name_does_not_bring_a_category_back(store):
    store.add(doc("a", "one", "tech"), doc("b", "two", "business"))
    store.run(renaming.rename, {"tech": "business"})
    store.add(doc("c", "three", "tech"), doc("d", "four", "tech > Chips"))
    assert put(store, categories={"tech": "Chips"}).categories == {"business": "Chips"}
    store.run(category_edits.add, CategoryEdit("tech"))
    store.add(doc("e", "five", "tech"))
    assert listed(store) == {"business": 3, "business > Chips": 1, "tech": 1}


def test_an_import_carries_documents_over_by_id_or_name(store):
    store.add(doc("a", "one", "tennis"), doc("b", "two", "Weather"))
    first = store.run(scheme_import.import_scheme, SCHEME, closed=True)
    assert (first.created, first.renamed, first.removed) == (4, 1, 0)
    assert "such as 'Weather'" in first.notes[1]
    second = store.run(
        scheme_import.import_scheme, [SchemeCategory("Ball > Tennis", SCHEME[1].id)], closed=True
    )
    assert (second.created, second.renamed, second.removed) == (1, 1, 4)
    assert listed(store) == {"Ball > Tennis": 1, "Weather": 1, "Ball": 0}


def test_renumbered_ids_move_no_document(store):
    def import_numbered(*names):
        scheme = [SchemeCategory(name, str(number)) for number, name in enumerate(names, 1)]
        store.run(scheme_import.import_scheme, scheme, closed=True)

    import_numbered("Billing", "Login")
    store.add(doc("a", "one", "Billing"), doc("b", "two", "Login"))
    import_numbered("Accounts", "Billing", "Login")
    with pytest.raises(Invalid, match="'2' was 'Billing', and is 'Golf'"):
        import_numbered("Chess", "Golf", "Polo")
    assert labels(store) == {"a": ["Billing"], "b": ["Login"]}
    import_numbered("Accounts", "Billing", "Sign-in")
    assert labels(store) == {"a": ["Billing"], "b": ["Sign-in"]}


@pytest.mark.parametrize("then", ["Tennis", SCHEME[1].id])
@pytest.mark.parametrize("new", ["Rackets", "Money > Other"])
def test_a_rule_follows_its_category_however_it_names_it(closed, then, new):
    def reached():
        return closed.run(categories.load).resolve(put(closed).rules[0].then)

    put(closed, rules=[{"if": {"phrase": "ace"}, "then": then}])
    renamed = closed.run(renaming.rename, {"Sports > Tennis": new})
    assert (reached(), put(closed).rules[0].then != "Tennis") == (new, True)
    closed.run(removal.take_out, renamed.batch)
    assert reached() == "Sports > Tennis"


def test_a_restored_rule_leads_to_the_category_that_it_meant(store):
    def restore(then, last_rename):
        put(store, rules=[{"if": {"phrase": "goal"}, "then": then}])
        store.run(rule_labels.update_restored, last_rename)
        return put(store).rules[0].then

    store.add(doc("a", "one", "Football"), doc("b", "two", "Gridiron"))
    renamed = store.run(renaming.rename, {"Football": "Soccer", "Gridiron": "Football"})
    assert restore("Football", 0) == "Soccer"
    trained_after = store.run(rename_log.last_rename)
    store.run(removal.take_out, renamed.batch)
    assert restore("Soccer", trained_after) == "Football"


def test_an_import_is_refused_if_a_stored_label_fits_two_categories(store):
    store.add(doc("a", "one", "Other"))
    with pytest.raises(Invalid, match="'Other' fits several categories"):
        store.run(scheme_import.import_scheme, SCHEME, closed=True)
    assert listed(store) == {"Other": 1}


def test_categories_are_added_edited_and_removed(closed):
    closed.run(category_edits.add, CategoryEdit("sports > Golf", id="5"))
    closed.run(category_edits.edit, CategoryEdit("Sports > Golf", aliases=["links"]))
    assert closed.run(categories.declared)[-1] == SchemeCategory("Sports > Golf", "5", aliases=["links"])
    closed.add(doc("a", "one", "links"))
    with pytest.raises(Invalid, match="has the id '5' already"):
        closed.run(category_edits.edit, CategoryEdit("Money", id="5"))
    with pytest.raises(Conflict, match="already"):
        closed.run(category_edits.add, CategoryEdit("Money"))
    with pytest.raises(Conflict, match="'Sports > Golf' still has documents"):
        closed.run(category_edits.remove, "Sports")
    assert closed.run(category_edits.remove, "Money") == 2
    assert list(listed(closed, parent="")) == ["Sports"]


def test_a_correction_confirms_an_answer_given_before_a_rename(store):
    store.add(doc("a", "one", "x"))
    store.collect("b", "two", label="x")
    store.run(renaming.rename, {"x": "y"})
    store.add({"id": "b", "labels": ["y"]})
    assert [confirms for _, confirms in store.run(listing.corrections, 0)] == [True]


def random_change(store, rng, batches):
    """Make one change that a user could. A rename that is taken out at once must leave no trace."""

    def label():
        return " > ".join(rng.choices("abcA", k=rng.randint(1, 2)))

    known = list(listed(store)) or ["a"]
    match rng.choice(["add", "add", "rename", "rename", "undo", "describe", "import", "remove"]):
        case "add":
            batches.append(store.add(doc(str(rng.randrange(6)), "text", label())).batch)
        case "rename":
            before = listed(store), store.run(categories.declared), labels(store)
            batch = store.run(renaming.rename, {old: label() for old in rng.choices(known, k=2)}).batch
            if rng.random() < 0.5:
                batches.append(batch)
                return
            store.run(removal.take_out, batch)
            assert (listed(store), store.run(categories.declared), labels(store)) == before
        case "undo" if batches:
            store.run(removal.take_out, batches.pop(rng.randrange(len(batches))))
        case "describe":
            put(store, categories={label(): "About it"})
        case "import":
            scheme = [SchemeCategory(label(), code) for code in rng.sample("123", 2)]
            store.run(scheme_import.import_scheme, scheme, closed=rng.random() < 0.3)
        case "remove":
            store.run(category_edits.remove, rng.choice(known))
            store.run(projects.follow_scheme)


def test_categories_stay_whole_through_any_changes(store):
    rng, batches = random.Random(25), []
    for _ in range(30):
        with contextlib.suppress(ClassmarkError):
            random_change(store, rng, batches)
        counts = {fold(label): count for label, count in listed(store).items()}
        given = collections.Counter(fold(label) for [label] in labels(store).values())
        assert {label: count for label, count in counts.items() if count} == given
        assert with_ancestors(counts) == counts.keys()
        assert set(map(fold, put(store).categories or ())) <= counts.keys()
        ids = [category.id for category in store.run(category_listing.in_use) if category.id]
        assert len(ids) == len(set(ids))
