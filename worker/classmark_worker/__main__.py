"""Runs a Celery role: `python -m classmark_worker ROLE [PROCESSES]`."""

import gc
import sys

if __name__ == "__main__":
    # Collect garbage less often: there is little of it, and the default rate takes a fifth of the time.
    gc.set_threshold(50_000)
    from classmark_worker.startup import run_role

    run_role(*sys.argv[1:])
