"""Ask a model several times, vote, and stop buying samples once the vote is settled."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from earlyvote.client import Client as Client
    from earlyvote.voting.errors import EarlyvoteError as EarlyvoteError
    from earlyvote.voting.errors import InputError as InputError
    from earlyvote.voting.library import Result as Result
    from earlyvote.voting.library import Voter as Voter
    from earlyvote.voting.library import adaptive_self_consistency as adaptive_self_consistency
    from earlyvote.voting.reading import read_answer as read_answer
    from earlyvote.voting.rules import Rule as Rule

_HOMES = {
    "Client": "client",
    "EarlyvoteError": "voting.errors",
    "InputError": "voting.errors",
    "Result": "voting.library",
    "Rule": "voting.rules",
    "Voter": "voting.library",
    "adaptive_self_consistency": "voting.library",
    "read_answer": "voting.reading",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'earlyvote' has no attribute {name!r}")
    return getattr(import_module(f"earlyvote.{_HOMES[name]}"), name)
