"""A real S3 on loopback: SeaweedFS, whose gateway can be taken away and brought back."""

import contextlib
import os
import shutil
import subprocess
from unittest import mock

import fsspec
import httpx

from tests.servers import free_port, missing, until


class ObjectStore:
    def __init__(self, folder):
        self.folder, self.processes = folder, {}
        self.program = shutil.which("weed") or missing("SeaweedFS")
        self.port, self.filer_port, self.filer_grpc_port = free_port(), free_port(), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.variables = {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def __enter__(self):
        ports = [
            f"-{part}.port{kind}={free_port()}" for part in ("master", "volume") for kind in ("", ".grpc")
        ]
        try:
            self._run(
                "server",
                *ports,
                "-ip=127.0.0.1",
                "-dir=.",
                "-master.telemetry=false",
                "-master.electionTimeout=200ms",
                "-master.volumeSizeLimitMB=64",
                "-volume.minFreeSpace=10MiB",
                "-filer",
                f"-filer.port={self.filer_port}",
                f"-filer.port.grpc={self.filer_grpc_port}",
                "-filer.localSocket=filer.sock",
            )
            until(lambda: _answers(f"http://127.0.0.1:{self.filer_port}/"), 90)
            self._start_gateway()
            with mock.patch.dict(os.environ, self.variables):
                fsspec.filesystem("s3", skip_instance_cache=True).mkdir("models")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for command in list(self.processes):
            self._kill(command)

    @contextlib.contextmanager
    def away(self):
        self._kill("s3")
        try:
            yield
        finally:
            self._start_gateway()

    def _start_gateway(self):
        self._run(
            "s3",
            f"-filer=127.0.0.1:{self.filer_port}.{self.filer_grpc_port}",
            f"-port={self.port}",
            f"-port.grpc={free_port()}",
            "-port.iceberg=0",
            "-localSocket=s3.sock",
        )
        until(lambda: _answers(self.url))

    def _run(self, command, *options):
        with (self.folder / f"{command}.log").open("ab") as log:
            self.processes[command] = subprocess.Popen(
                [self.program, command, "-ip.bind=127.0.0.1", *options],
                cwd=self.folder,
                env=self.variables | {"HOME": str(self.folder)},  # the credentials that it accepts
                stdout=log,
                stderr=log,
            )

    def _kill(self, command):
        process = self.processes.pop(command)
        process.kill()
        process.wait()


def _answers(url):
    with contextlib.suppress(httpx.TransportError):
        return not httpx.get(url).is_server_error
    return False
