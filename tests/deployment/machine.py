"""Roles started with `classmark run`, on a home that no other machine sees."""

import contextlib
import os
import signal
import subprocess

from tests.servers import COMMAND


class Machine:
    def __init__(self, home, variables):
        home.mkdir()
        self.home, self.log, self.processes = home, home.with_suffix(".log"), []
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("CLASSMARK_")}
        self.variables = inherited | variables | {"CLASSMARK_HOME": str(home)}

    def run(self, role, *options):
        with self.log.open("ab") as log:
            command = [COMMAND, "run", role, "--workers", "1", *map(str, options)]
            self.processes.append(
                subprocess.Popen(command, env=self.variables, stdout=log, stderr=log, start_new_session=True)
            )
        return self.processes[-1]

    def cut_power(self):
        while self.processes:
            process = self.processes.pop()
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
