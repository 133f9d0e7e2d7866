"""The code that classmark's API, workers and command share, and the Python client."""

from typing import TYPE_CHECKING, Any

from classmark.errors import ClassmarkError

if TYPE_CHECKING:
    from classmark.client.client import Client

__all__ = ["ClassmarkError", "Client"]


def __getattr__(name: str) -> Any:
    """The client loads on first use, which keeps httpx out of `classmark --help`."""
    if name != "Client":
        raise AttributeError(name)
    from classmark.client.client import Client

    return Client
