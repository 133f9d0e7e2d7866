"""The manual's pages, and helpers that run the commands on them."""

import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

from tests.servers import COMMAND, until

ROOT = Path(__file__).parents[2]
PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    ROOT / "CHANGELOG.md",
    *sorted(ROOT.glob("docs/**/*.md")),
]
_FENCE = re.compile(r"```(\w*)\n(.*?)```", re.DOTALL)
# The project is installed, and its service is up on a port of its own.
_DONE_ALREADY = re.compile(r"^(make|source|docker|(\w+=\S+ )?classmark up)\b.*\n", re.MULTILINE)


def blocks(text, language):
    """Return the code of the fenced blocks in one language."""
    return [code for marked, code in _FENCE.findall(text) if marked == language]


def prose(page):
    """Return the page's text without its fenced blocks."""
    return _FENCE.sub("", page.read_text())


def shell_variables(service):
    """Return the environment of a shell in which `classmark` is this service's client."""
    path = f"{Path(COMMAND).parent}{os.pathsep}{service.variables['PATH']}"
    return service.variables | {"PATH": path, "COLUMNS": "120"}


@contextlib.contextmanager
def deleting_new_projects(service):
    """Delete the projects that the block makes, whose feeds and webhooks would outlive their sites."""
    earlier = {project.name for project in service.client.projects()}
    try:
        yield
    finally:
        for name in {project.name for project in service.client.projects()} - earlier:
            service.client.delete_project(name)


class Reader:
    """Follows a page in `folder`, a section at a time, and must leave none out.

    A program whose first line is `# NAME.py` is saved under that name. `addresses` replaces the page's own.
    """

    def __init__(self, page, service, folder, addresses=None):
        text = (ROOT / page).read_text()
        for shown, real in {"http://127.0.0.1:8000": service.url, **(addresses or {})}.items():
            text = text.replace(shown, real)
        for program in blocks(text, "python"):
            (folder / re.match(r"# (\w+\.py)\n", program)[1]).write_text(program)
        sections = (section.partition("\n") for section in text.split("\n## "))
        self.scripts = {
            title: _DONE_ALREADY.sub("", "".join(blocks(body, "sh"))) for title, _, body in sections
        }
        self.service, self.folder, self.running = service, folder, []

    def __enter__(self):
        self.cleanup = contextlib.ExitStack()
        self.cleanup.enter_context(deleting_new_projects(self.service))
        return self

    def __exit__(self, failure, *_):
        for process in self.running:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        self.cleanup.close()
        assert failure or [title for title, script in self.scripts.items() if script] == []

    def follow(self, title):
        """Run a section's commands, and return what they print."""
        process, output, errors = self._start(title)
        assert process.wait() == 0, errors.read_text()
        return output.read_text()

    def leave_running(self, title):
        """Start commands that never end. Return a function that waits for some lines of their output."""
        process, output, errors = self._start(title)
        self.running.append(process)

        def lines(count):
            assert process.poll() is None, errors.read_text()
            whole = output.read_text().split("\n")[:-1]
            return whole if len(whole) >= count else None

        return lambda count: until(lambda: lines(count))

    def _start(self, title):
        output, errors = self.folder / f"{title}.out", self.folder / f"{title}.err"
        with output.open("w") as stdout, errors.open("w") as stderr:
            process = subprocess.Popen(
                ["sh", "-ec", self.scripts.pop(title)],
                cwd=self.folder,
                env=shell_variables(self.service),
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        return process, output, errors
