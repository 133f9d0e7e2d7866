"""One error tree. Each error has a stable code and a message that names the cause."""


class ClassmarkError(Exception):
    status = 500  # the HTTP status that stands for it

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code, self.detail = code, detail

    def __str__(self) -> str:
        return self.detail


class Malformed(ClassmarkError):
    status = 400


class Unauthorized(ClassmarkError):
    status = 401


class Forbidden(ClassmarkError):
    status = 403


class NotFound(ClassmarkError):
    status = 404


class Conflict(ClassmarkError):
    status = 409


class Gone(ClassmarkError):
    status = 410


class TooLarge(ClassmarkError):
    status = 413


class Unsupported(ClassmarkError):
    status = 415


class Invalid(ClassmarkError):
    status = 422


class Full(ClassmarkError):
    status = 429


class Unavailable(ClassmarkError):
    status = 503


def error_for(status: int, code: str, detail: str) -> ClassmarkError:
    """The error that an HTTP problem document stands for."""
    kinds = {kind.status: kind for kind in ClassmarkError.__subclasses__()}
    error = kinds.get(status, ClassmarkError)(code, detail)
    error.status = status
    return error
