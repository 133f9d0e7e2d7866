"""Roles started with `classmark run`, on a home that no other machine sees."""

import contextlib
import os
import signal
import subprocess

from tests.servers import COMMAND, own_variables


class Machine:
    def __init__(self, home, variables):
        home.mkdir()
        self.home, self.log, self.processes = home, home.with_suffix(".log"), []
        self.variables = own_variables(CLASSMARK_HOME=home, **variables)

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
