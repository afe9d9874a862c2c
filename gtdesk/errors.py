"""Errors that users are meant to read."""


class DeskError(Exception):
    """An expected failure. Its text is one translated sentence that names the cause."""


class LoginNeeded(DeskError):
    """The work can be done again after a login to the GT server."""


class SecondFactorNeeded(DeskError):
    """GT has accepted the password, and the login can be repeated with a code."""


class NotInterrupted(DeskError):
    """GT was asked to interrupt a task, and has not. The text says what became of the task."""


class Cancelled(BaseException):
    """Work was asked to stop. Not an `Exception`, so that no error handler swallows it."""
