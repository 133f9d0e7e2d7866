"""The `api` role: `python -m classmark_api HOST PORT`."""

import sys

from classmark import logs
from classmark_api.server import Server

if __name__ == "__main__":
    logs.configure("api")
    Server(*sys.argv[1:]).run()
