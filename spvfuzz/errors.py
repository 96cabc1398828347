"""Errors that reach the user as one line, without a traceback."""


class SpvfuzzError(Exception):
    """A problem the user can act on. The message is one line that names the cause."""


class InputError(SpvfuzzError):
    """Wrong usage or unreadable input."""


class SetupError(SpvfuzzError):
    """A tool is missing, broken or does not fit its neighbours. Never a finding."""


class UnsupportedError(SpvfuzzError):
    """Well-formed input that uses something spvfuzz cannot read or interpret."""
