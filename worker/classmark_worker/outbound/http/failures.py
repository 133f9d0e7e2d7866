"""The ways in which a request fails. No message quotes a URL, since one can hold a secret."""

import email.utils
import time

import httpx

from classmark.messages.jobs import Failure

LONGEST_RETRY_AFTER = 3600
_PASSING_STATUSES = (408, 425, 429)
_LASTING_STATUSES = (501, 505)


class FetchError(Exception):
    def __init__(self, code: str, message: str, *, retryable: bool = False, retry_after: float = 0) -> None:
        super().__init__(message)
        self.failure, self.retry_after = Failure(code, message, retryable), retry_after


def status_error(response: httpx.Response) -> FetchError:
    status = response.status_code
    passing = status in _PASSING_STATUSES or (response.is_server_error and status not in _LASTING_STATUSES)
    return FetchError(
        "rate_limited" if status == 429 else "http_status",
        f"The server answered {status} {httpx.codes.get_reason_phrase(status)}".strip() + ".",
        retryable=passing,
        retry_after=_retry_after(response.headers.get("retry-after", "")) if passing else 0,
    )


def _retry_after(header: str) -> float:
    """It is a number of seconds, or a date."""
    try:
        is_number = header.isdigit()
        seconds = (
            int(header) if is_number else email.utils.parsedate_to_datetime(header).timestamp() - time.time()
        )
    except (ValueError, OverflowError):
        return 0
    return min(max(seconds, 0), LONGEST_RETRY_AFTER)
