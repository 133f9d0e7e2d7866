"""docker-compose.yml, as Compose itself reads it."""

import json
import shutil
import subprocess
from pathlib import Path

from tests.servers import missing

ROOT = Path(__file__).parents[2]


def read_services():
    program = shutil.which("docker-compose") or missing("docker-compose")
    config = subprocess.check_output([program, "config", "--format", "json"], cwd=ROOT, text=True)
    return json.loads(config.replace("$$", "$"))["services"]
