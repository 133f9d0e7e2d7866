"""The route that lists the available methods and features."""

from classmark.messages.analyses import Methods, available_methods
from classmark_api.routing import route


@route("GET", "/v1/methods", "submit")
def list_methods() -> Methods:
    """List the names that `method` and `features` take, and whether each one's extra is installed."""
    return available_methods()
