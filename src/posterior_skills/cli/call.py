"""What is known of a call so far. It travels as click's context object."""

from dataclasses import dataclass


@dataclass
class Call:
    """What the reply to a call needs, even if the call ends in an error.

    Attributes
    ----------
    operation
        The command, once it has been parsed.
    json, full
        Whether ``--json`` and ``--full`` were given, before the command or after it.
    """

    operation: str | None = None
    json: bool = False
    full: bool = False
