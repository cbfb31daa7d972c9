"""The engine's own errors."""


class JournalError(Exception):
    """The journal cannot be read or written, so nothing more may be spent."""


class ResumeError(Exception):
    """There is no run to resume, or it cannot be resumed now. Nothing was spent or written."""
