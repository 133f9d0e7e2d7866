"""The manual lists what the code can say, and its links lead somewhere."""

import re
import tomllib

import pytest
import typer

from classmark import Client
from classmark.messages import catalogue
from classmark.messages.jobs import Result
from classmark.readers.formats import FORMATS
from classmark_cli.main import app
from docs.generate import current
from tests.manual.pages import PAGES, ROOT, blocks, prose

_RAISING = "Invalid|NotFound|Conflict|Gone|TooLarge|Full|Unavailable|Malformed|Unsupported|Failure|FetchError"


def in_source(pattern):
    paths = (path for folder in ("shared", "api", "worker") for path in (ROOT / folder).rglob("*.py"))
    return {name for path in paths for name in re.findall(pattern, path.read_text())}


NAMES = {
    "error codes": lambda: in_source(rf'(?:{_RAISING})\(\s*"(\w+)"'),
    "variables": lambda: in_source(r"CLASSMARK_[A-Z_]+"),
    "file formats": lambda: FORMATS,
    "methods": lambda: [name for methods in catalogue.METHODS.values() for name in methods],
    "features": lambda: catalogue.ALL_FEATURES,
    "result fields": lambda: Result.__struct_fields__,
    "client methods": lambda: [name for name in vars(Client) if not name.startswith("_")],
    "extras": lambda: tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ],
}


def page_id(page):
    return str(page.relative_to(ROOT))


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    return re.findall(r"\]\(([\w/.-]*)(?:#([\w-]+))?\)", prose(page))


def test_the_generated_parts_are_current():
    assert [page.name for page in PAGES if current(page) != page.read_text()] == [], "Run `make docs`."


@pytest.mark.parametrize("what", NAMES)
def test_every_name_is_listed(what):
    manual, names = "".join(map(prose, PAGES)), NAMES[what]()
    assert names
    assert [name for name in names if not re.search(rf"`(client\.)?{name}[`(]", manual)] == []


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_every_link_leads_to_a_file_and_a_heading(page):
    targets = [(page.parent / path if path else page, anchor) for path, anchor in links(page)]
    assert [path.name for path, _ in targets if not path.exists()] == []
    assert [
        f"{path.name}#{anchor}" for path, anchor in targets if anchor and anchor not in anchors(path)
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_every_source_file_that_a_page_names_exists(page):
    paths = re.findall(r"`((?:api|benchmarks|cli|deploy|docs|shared|tests|worker)/[\w/.-]*)`", prose(page))
    modules = re.findall(r"python -m (benchmarks\.\w+)", page.read_text())
    paths += [module.replace(".", "/") + ".py" for module in modules]
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_every_command_that_a_page_shows_has_those_options():
    """Also the commands that no test runs, because they need a download, a site or a person."""
    scripts = "".join(script for page in PAGES for script in blocks(page.read_text(), "sh"))
    lines = re.findall(r"(?:^|\(|=\S+ |api )classmark (.*)", re.sub(r" #.*", "", scripts), re.MULTILINE)
    assert lines
    for line in lines:
        command, words = typer.main.get_command(app), line.split()
        while isinstance(command, typer.core.TyperGroup):
            command = command.commands[words.pop(0)]
        known = {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
        assert {word for word in words if re.match(r"--?[a-z]", word)} <= known, line


def test_the_readme_leads_to_every_page():
    readme, *others = PAGES
    assert set(others) - {ROOT / path for path, _ in links(readme)} == set()
