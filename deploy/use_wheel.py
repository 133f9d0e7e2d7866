"""What a new user does with an installed classmark: the demo, then `up` and its console."""

import os
import re
import socket
import subprocess
import sysconfig
import time
from pathlib import Path

import httpx


def await_ready(service: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + 120
    while subprocess.run(["classmark", "status"], capture_output=True).returncode:
        assert service.poll() is None and time.monotonic() < deadline, "`classmark up` did not get ready"


def open_console(url: str) -> None:
    page = httpx.get(url, follow_redirects=True).raise_for_status()
    assets = re.findall(r'(?:src|href)="([^"]+\.(?:js|css))"', page.text)
    assert assets, "the console's page names no script or style sheet"
    for asset in assets:
        httpx.get(page.url.join(asset)).raise_for_status()


def main() -> None:
    assert not os.access(sysconfig.get_path("purelib"), os.W_OK), "the installation is writable"
    subprocess.run(["classmark", "demo"], check=True)
    assert any(Path.home().rglob("*.nbi")), "compiled code was not kept, so every start would compile"
    os.environ.update(HOME="/nonexistent", CLASSMARK_HOME=str(Path.home() / "data"))  # as a service account
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen(["classmark", "up", "--port", str(port)]) as service:
        try:
            await_ready(service)
            sample = Path(sysconfig.get_path("purelib"), "classmark_cli", "sample", "labelled.csv")
            subprocess.run(["classmark", "train", "news", sample], check=True, stdout=subprocess.DEVNULL)
            open_console(f"http://127.0.0.1:{port}/")
        finally:
            service.terminate()
    print("The wheel ran the demo and served the console from a read-only installation.")


if __name__ == "__main__":
    main()
