"""Runs a Celery role: `python -m classmark_worker ROLE [PROCESSES]`."""

import sys

from classmark_worker.startup import run_role

if __name__ == "__main__":
    run_role(*sys.argv[1:])
