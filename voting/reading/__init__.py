"""Reading the answer out of a completion, so that equal answers cast equal votes."""

from earlyvote.voting.reading.choice import shows_letters
from earlyvote.voting.reading.reader import Kind, Reader, read_answer
from earlyvote.voting.reading.values import Reading

__all__ = ["VERSION", "Kind", "Reader", "Reading", "read_answer", "shows_letters"]

VERSION = 2
"""Part of the reuse key. Raise it whenever a completion would read differently."""
