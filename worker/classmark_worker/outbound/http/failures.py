"""The errors of outbound requests. No message quotes a URL, since a URL can hold a secret."""

import email.utils
import time

import httpx

from classmark.messages.jobs import Failure

MAX_RETRY_AFTER_SECONDS = 3600
_RETRYABLE_CLIENT_ERRORS = (408, 425, 429)
_PERMANENT_SERVER_ERRORS = (501, 505)


class FetchError(Exception):
    """A failed request. `failure` is what the document's result reports."""

    def __init__(self, code: str, message: str, *, retryable: bool = False, retry_after: float = 0) -> None:
        super().__init__(message)
        self.failure, self.retry_after = Failure(code, message, retryable), retry_after


def status_error(response: httpx.Response) -> FetchError:
    """Return the error for a response whose status is not a success."""
    status = response.status_code
    retryable = status in _RETRYABLE_CLIENT_ERRORS or (
        response.is_server_error and status not in _PERMANENT_SERVER_ERRORS
    )
    return FetchError(
        "rate_limited" if status == 429 else "http_status",
        f"The server answered {status} {httpx.codes.get_reason_phrase(status)}".strip() + ".",
        retryable=retryable,
        retry_after=_retry_after(response.headers.get("retry-after", "")) if retryable else 0,
    )


def _retry_after(header: str) -> float:
    """Parse a Retry-After header, which is a number of seconds or a date, into seconds from now."""
    try:
        is_number = header.isdigit()
        seconds = (
            int(header) if is_number else email.utils.parsedate_to_datetime(header).timestamp() - time.time()
        )
    except (ValueError, OverflowError):
        return 0
    return min(max(seconds, 0), MAX_RETRY_AFTER_SECONDS)
