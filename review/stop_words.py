"""Why a vote stopped, as a sentence."""

from earlyvote.voting.rules import AnyRule
from earlyvote.voting.tally import Tally

_WORDS = {
    "lead": "The leader was {lead} ahead after {n} samples, and the rule asks for {rule.lead}.",
    "ratio": "The leader had {top} of {n} samples, and the rule asks for {rule.tau:.0%}.",
    "flip": "At {top} to {second}, the chance that the runner-up would catch up was under {rule.risk:g}.",
    "beta": "At {top} to {second}, the rule was at least {rule.confidence:.1%} sure of the leader.",
    "fixed": "The rule always buys {n}.",
    "n_max": "It reached the limit of {rule.n_max} samples, at {top} to {second}.",
    "decided": "At {top} to {second}, the samples left could not change the winner.",
    "scattered": "No answer had repeated in {n} samples.",
    "unanimous": "All of the cheap model's samples agreed.",
    "passed_on": "The cheap model's samples did not all agree, so the question was passed on.",
    "copies": "The samples were copies of one text, so more would have added nothing.",
    "budget": "The budget ran out.",
    "deadline": "The deadline came.",
    "failed": "The model could not be asked.",
    "audit": "Only the audit asked this model.",
}


def why_it_stopped(reason: str, rule: AnyRule, tally: Tally) -> str:
    figures = {"n": tally.n, "top": tally.top, "second": tally.second, "lead": tally.top - tally.second}
    return _WORDS[reason].format(rule=rule, **figures)
