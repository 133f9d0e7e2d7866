"""The `api` role: `python -m classmark_api HOST PORT`."""

import gc
import sys

if __name__ == "__main__":
    gc.disable()  # loading is a fifth quicker without it; `Server.load` enables it again
    from classmark import logs
    from classmark_api.server import Server

    logs.configure("api")
    Server(*sys.argv[1:]).run()
