"""The manual's `console` blocks show what their commands really print.

With RECORD_MANUAL=1 in the environment, the test writes the output into the pages instead of comparing it.
"""

import os
import re
import shutil
import subprocess

import pytest

from tests.manual.pages import PAGES, ROOT, blocks, deleting_new_projects, shell_variables

README = ROOT / "README.md"
# In the order of reading, since each page goes on with the projects of the earlier ones.
TRANSCRIPTS = [
    ROOT / "docs" / "guide" / f"{name}.md"
    for name in ("training", "results", "search", "retraining", "clusters", "analyses")
]
_COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.MULTILINE)
_NUMBER_OR_ID = re.compile(r"\b[0-9a-f]{12,}\b|\d+(?:\.\d+)?(?:e-\d+)?")


def replay(transcript, service, folder):
    """Run a block's commands in one shell, and return the block with their real output."""
    commands = _COMMAND.findall(transcript)
    script = "".join(f"{command}\nprintf '\\0'\n" for command in commands)
    printed = subprocess.run(
        ["sh", "-c", script.replace("http://127.0.0.1:8000", service.url)],
        cwd=folder,
        env=shell_variables(service),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ).stdout
    outputs = [output.strip("\n") for output in printed.split("\0")[:-1]]
    lines = (f"$ {command}\n{output}" for command, output in zip(commands, outputs, strict=True))
    return "".join(line.rstrip("\n") + "\n" for line in lines)


def wording(transcript):
    """Return a block's words without what differs from run to run: ids, times, scores and padding."""
    return _NUMBER_OR_ID.sub("N", transcript).split()


def compare_or_record(pages, service, tmp_path):
    with deleting_new_projects(service):
        for page in pages:
            for shown in blocks(page.read_text(), "console"):
                real = replay(shown, service, tmp_path)
                if wording(real) != wording(shown) and os.environ.get("RECORD_MANUAL"):
                    page.write_text(page.read_text().replace(f"console\n{shown}```", f"console\n{real}```"))
                else:
                    assert wording(real) == wording(shown), page.name


def test_the_transcripts_show_the_real_output(service, tmp_path):
    assert {page for page in PAGES if blocks(page.read_text(), "console")} == {README, *TRANSCRIPTS}
    for name in ("labelled.csv", "new.csv"):
        shutil.copy(ROOT / "cli" / "classmark_cli" / "sample" / name, tmp_path)

    compare_or_record(TRANSCRIPTS, service, tmp_path)


@pytest.mark.encoder
def test_the_readme_s_transcript_shows_the_real_output(service, tmp_path):
    compare_or_record([README], service, tmp_path)
