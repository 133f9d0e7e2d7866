"""The project's errors. Each has a stable code for programs, and a message that names the cause."""


class ClassmarkError(Exception):
    """The base of all errors. Each subclass stands for one HTTP status."""

    status = 500  # the HTTP status that stands for it

    def __init__(self, code: str, detail: str, field: str | None = None) -> None:
        super().__init__(code, detail, field)
        self.code, self.detail = code, detail
        self.field = field  # the part of the request that is wrong, if one is

    def __str__(self) -> str:
        return self.detail


class Malformed(ClassmarkError):
    """The request cannot be parsed."""

    status = 400


class Unauthorized(ClassmarkError):
    """The key is missing or unknown."""

    status = 401


class Forbidden(ClassmarkError):
    """The key has no access to this route or project."""

    status = 403


class NotFound(ClassmarkError):
    """The thing that was named does not exist."""

    status = 404


class Conflict(ClassmarkError):
    """The request does not fit the project's present state."""

    status = 409


class Gone(ClassmarkError):
    """The thing existed, but has been dropped or used up."""

    status = 410


class TooLarge(ClassmarkError):
    """The input is over a limit."""

    status = 413


class Unsupported(ClassmarkError):
    """The file is of a kind that cannot be read."""

    status = 415


class Invalid(ClassmarkError):
    """The input can be parsed, but a value in it is wrong."""

    status = 422


class Full(ClassmarkError):
    """There is no room now; the same request may succeed later."""

    status = 429


class Unavailable(ClassmarkError):
    """The service or its storage is unavailable; the same request may succeed later."""

    status = 503


def error_for(status: int, code: str, detail: str, field: str | None = None) -> ClassmarkError:
    """Return an error of the class that stands for an HTTP status."""
    kinds = {kind.status: kind for kind in ClassmarkError.__subclasses__()}
    error = kinds.get(status, ClassmarkError)(code, detail, field)
    error.status = status
    return error
