"""Errors meant for users: each message names what is wrong and where."""


class GarosuError(Exception):
    """Base of every error that Garosu raises on purpose."""


class InputError(GarosuError):
    """A file or value cannot be used."""

    def __init__(self, source: object, cause: str) -> None:
        super().__init__(source, cause)
        self.source = str(source)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.source}: {self.cause}"


class DatabaseError(GarosuError):
    """A database is missing, damaged, or does not fit this version."""


class ModelError(GarosuError):
    """The learned model cannot be had, or gives wrong output on this machine."""


class AccessError(DatabaseError):
    """A running system wants another token."""


class UnavailableError(DatabaseError):
    """A part of a running system is down or behind. The same call may work later."""


class OverloadedError(UnavailableError):
    """Refused at once, to keep up with the rest. Try again after `RETRY_AFTER_S`."""

    RETRY_AFTER_S = 1
