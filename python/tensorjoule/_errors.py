class Error(Exception):
    """Any failure in tensorjoule. The message names the cause and, where there is one, the fix."""


class CheckFailedError(Error):
    """A result was wrong."""


class BadInputError(Error, ValueError):
    """An argument or a file cannot be used."""


class BadTypeError(BadInputError, TypeError):
    """An argument is of a type that cannot be used."""


class MissingFileError(BadInputError, FileNotFoundError):
    """An argument names a file that does not exist."""


class TooLargeError(BadInputError, MemoryError):
    """The work needs more memory than the host has."""


class CannotMeasureError(Error, RuntimeError):
    """There is no GPU or no energy counter, or the device failed."""


class UntrustedWarning(UserWarning):
    """A measurement was made, but its `trusted` is false."""
