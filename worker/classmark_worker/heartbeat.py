"""A heartbeat thread, which renews a lease while the main thread works."""

import contextlib
import threading
from collections.abc import Callable, Iterator

from classmark.server.services import suppress_outages


@contextlib.contextmanager
def heartbeat_thread(beat: Callable[[], None], seconds: float) -> Iterator[None]:
    """Call `beat` every `seconds` from another thread, for as long as the `with` block lasts."""
    ended = threading.Event()

    def run() -> None:
        while not ended.wait(seconds):
            with suppress_outages():
                beat()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
