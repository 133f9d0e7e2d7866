"""Keeps a lease alive from a second thread while the first one works."""

import contextlib
import threading
from collections.abc import Callable, Iterator

from classmark.services import is_outage


@contextlib.contextmanager
def beating(beat: Callable[[], None], seconds: float) -> Iterator[None]:
    ended = threading.Event()

    def run() -> None:
        while not ended.wait(seconds):
            try:
                beat()
            except Exception as error:
                if not is_outage(error):
                    raise

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
