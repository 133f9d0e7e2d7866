"""The manual is held to the product: its examples run, and it lists what the code can say."""

import csv
import re
import subprocess
import sys
from pathlib import Path

import openpyxl

from classmark.messages.projects import Settings
from tests.servers import COMMAND, sample

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_readmes_commands_run(service, tmp_path):
    with (tmp_path / "tickets.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("text", "category"), *((d["text"], *d["labels"]) for d in sample())])
    book = openpyxl.Workbook()
    for row in ("text", "The team won the match."):
        book.active.append([row])
    book.save(tmp_path / "new.xlsx")
    own_data, from_a_program = (block for block in blocks("README.md", "sh") if "desk" in block)
    # The service is up already, on a port of its own, and a test cannot follow a stream for ever.
    script = re.sub(r"^(source|classmark up).*$| --follow", "", own_data + from_a_program, flags=re.MULTILINE)
    script = script.replace("desk", "readme").replace(":8000", f":{service.port}")
    variables = service.variables | {"PATH": f"{Path(COMMAND).parent}:{service.variables['PATH']}"}
    done = subprocess.run(
        ["sh", "-e", "-c", script], cwd=tmp_path, env=variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "sport" in (tmp_path / "out.csv").read_text()
    assert done.stdout.count('"id":"t1"') == 2  # in the answer, and on the stream


def test_the_python_examples_run(service):
    def printed(code, **variables):
        command = [sys.executable, "-c", code]
        return subprocess.check_output(command, env=service.variables | variables, text=True)

    client, engine = blocks("docs/python.md", "python")
    assert printed(client).split()[::2] == ["promoted", "shipping"]
    assert "weather" in printed(engine)
    url = service.cli("keys", "create", "--project", "desk", "--scope", "consume").stdout.strip()
    [consumer] = blocks("docs/results.md", "python")
    assert printed(consumer.replace("news", "desk"), RESULTS_URL=url).strip() in ("ok", "unsure")


def test_every_setting_and_error_code_is_listed():
    manual = "".join(page.read_text() for page in PAGES)
    source = "".join(
        path.read_text() for folder in ("shared", "api", "worker") for path in (ROOT / folder).rglob("*.py")
    )
    raising = (
        "Invalid|NotFound|Conflict|Gone|TooLarge|Full|Unavailable|Malformed|Unsupported|Failure|FetchError"
    )
    codes = set(re.findall(rf'(?:{raising})\(\s*"(\w+)"', source))
    assert len(codes) > 50
    assert {name for name in [*codes, *Settings.__struct_fields__] if f"`{name}`" not in manual} == set()


def test_every_link_leads_to_a_file():
    links = {(page, link) for page in PAGES for link in re.findall(r"\]\(([\w/.-]+)[#)]", page.read_text())}
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
