"""Runs the services of docker-compose.yml without Docker: ours under buildah, the servers from Debian."""

import graphlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.deployment.compose import read_services
from tests.servers import until

IMAGE = "localhost/classmark"


class Stack:
    """Everything listens on loopback, so it needs a network namespace of its own."""

    def __init__(self):
        self.services, self.processes = read_services(), {}
        self.folder = Path(tempfile.mkdtemp(prefix="classmark-compose-"))
        self.folder.chmod(0o755)
        hosts = [f"--add-host={name}:127.0.0.1" for name in self.services]
        self.container = _buildah("from", "--quiet", "--pull-never", *hosts, IMAGE)
        self.image_root = Path(_buildah("mount", self.container))

    def up(self):
        needs = {name: service.get("depends_on", {}) for name, service in self.services.items()}
        for name in graphlib.TopologicalSorter(needs).static_order():
            for other, need in needs[name].items():
                if need["condition"] == "service_healthy":
                    self.await_health(other)
                else:
                    assert self.processes[other].wait(120) == 0, f"{other} failed"
            if name == "postgres":
                self._initialise_postgres()
            self.start(name)

    def down(self):
        for process in reversed(self.processes.values()):
            process.terminate()
            process.wait(60)
        _buildah("rm", self.container)
        shutil.rmtree(self.folder)

    def start(self, name, replica=""):
        self.processes[name + replica] = self._spawn(name, self.services[name]["command"], replica)

    def healthy(self, name, replica=""):
        _, script = self.services[name]["healthcheck"]["test"]
        return self._spawn(name, ["sh", "-c", script], replica, stderr=subprocess.DEVNULL).wait() == 0

    def await_health(self, name, replica=""):
        until(lambda: self.processes[name + replica].poll() is not None or self.healthy(name, replica), 120)
        assert self.processes[name + replica].poll() is None, f"{name} ended"

    def execute(self, name, *command, text=""):
        """As `docker compose exec -T`."""
        process = self._spawn(name, command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        output, _ = process.communicate(text)
        assert process.returncode == 0, command
        return output

    def _spawn(self, name, command, replica="", **options):
        service = self.services[name]
        if "build" not in service:
            return self._spawn_here(service, command, **options)
        flags = ["--isolation=chroot", "--network=host", f"--hostname={name}{replica}"]
        flags += [f"--cap-drop={capability}" for capability in service["cap_drop"]]
        flags += [f"--env={variable}={value}" for variable, value in service.get("environment", {}).items()]
        for volume in service["volumes"]:
            mode = "ro" if volume.get("read_only") else "rw"
            flags.append(f"--volume={self._volume(volume, ours=True)}:{volume['target']}:{mode}")
        options.setdefault("stdin", subprocess.DEVNULL)
        return subprocess.Popen(["buildah", "run", *flags, self.container, "--", *command], **options)

    def _spawn_here(self, service, command, **options):
        """As an unprivileged user in its data volume, with the volumes' paths replaced."""
        for volume in service["volumes"]:
            command = [word.replace(volume["target"], str(self._volume(volume))) for word in command]
        data = self._volume(service["volumes"][0])
        path = os.pathsep.join([*map(str, Path("/usr/lib/postgresql").glob("*/bin")), os.defpath])
        variables = {"PATH": path, "PGDATA": str(data)}
        if command == service["command"] and command[0] == "postgres":
            command = [*command, "-k", str(data)]  # not in the socket folder of this machine's own server
        return subprocess.Popen(command, user="nobody", cwd=data, env=variables, **options)

    def _volume(self, volume, ours=False):
        """As in Docker, a new volume takes the owner and mode of the image's folder under it."""
        path = self.folder / volume["source"]
        if not path.exists():
            path.mkdir(mode=0o700)
            shutil.chown(path, "nobody")
            if ours:
                under = (self.image_root / volume["target"].lstrip("/")).stat()
                os.chown(path, under.st_uid, under.st_gid)
                path.chmod(under.st_mode)
        return path

    def _initialise_postgres(self):
        """What the official image's entry point does."""
        variables = self.services["postgres"]["environment"]
        user, password = variables["POSTGRES_USER"], variables["POSTGRES_PASSWORD_FILE"]
        self.execute(
            "postgres", "initdb", "-E", "UTF8", "-A", "scram-sha-256", "-U", user, "--pwfile", password
        )
        self.execute("postgres", "postgres", "--single", "postgres", text=f"CREATE DATABASE {user}")


def _buildah(*arguments):
    return subprocess.check_output(["buildah", *arguments], text=True).strip()
