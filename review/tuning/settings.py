"""The settings that tuning replays: the ladders, which are tested in order, and the wider sweep."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product

from earlyvote.voting.rules import OPTION_NAMES, OPTIONS, Rule

MOST_FIRST_AGREE = 5
USUAL_MAX_CHANGED = 0.01


@dataclass(frozen=True)
class Setting:
    """A rule for the strong model, and perhaps a cheap model that is asked first."""

    rule: Rule
    first: str | None = None
    first_agree: int = 3

    def options(self, reference: int, max_changed: float) -> dict[str, str | int | float]:
        """The options of `run`. Audits go on to the reference, so that they keep the same full vote."""
        options = {"rule": self.rule.name, **{name: getattr(self.rule, name) for name in OPTION_NAMES}}
        options |= {"n_max": self.rule.n_max, "give_up_after": self.rule.give_up_after}
        if self.first:
            options |= {"first": self.first, "first_agree": self.first_agree}
        if self.first and max_changed != USUAL_MAX_CHANGED:
            # A cascade pauses itself at this limit.
            options["max_changed"] = max_changed
        if self.rule.n_max < reference:
            options["audit_samples"] = reference
        return {name: value for name, value in options.items() if value is not None}

    def label(self, reference: int) -> str:
        rule = self.rule
        main = next(iter(OPTIONS[rule.name]), "n_max")
        parts = [f"{rule.name} {getattr(rule, main)}"]
        usual = {**OPTIONS[rule.name], "n_max": reference, "give_up_after": None}
        for name, value in usual.items():
            if name != main and getattr(rule, name) != value:
                parts.append(f"{name} {getattr(rule, name)}")
        label = ", ".join(parts)
        agree = f"{self.first_agree} agree" if self.first_agree > 1 else "1 sample"
        return f"{self.first} ({agree}), else {label}" if self.first else label


ONE_SAMPLE = Setting(Rule("fixed", 1))


def trunk(reference: int) -> list[Setting]:
    """The cautious rungs, down to the default. The first stops only when the winner cannot change."""
    betas = [Rule("beta", reference, confidence=level) for level in (0.99, 0.975, 0.95, 0.925, 0.9)]
    rules = [Rule("lead", reference, lead=reference), *betas, Rule("lead", reference)]
    return [Setting(rule) for rule in dict.fromkeys(rules)]


def bold_ladder(reference: int) -> list[Setting]:
    """From the default down to one sample. Each rung stops no later than the one before it."""
    rules = [Rule("beta", reference, confidence=level) for level in (0.85, 0.8)]
    rules += [Rule("lead", n_max, lead=2) for n_max in (reference, min(10, reference), min(5, reference))]
    rules += [Rule("lead", reference, lead=1), ONE_SAMPLE.rule]
    return [Setting(rule) for rule in dict.fromkeys(rules) if Setting(rule) not in trunk(reference)]


def cascade_ladder(reference: int, first: str, depth: int) -> list[Setting]:
    """Cascades from cautious to bold, for a cheap model with `depth` samples a question."""
    careful, usual, quick = _strong_rules(reference)
    rungs = [(5, careful), (4, careful), (3, careful), (3, usual), (2, usual), (2, quick), (1, quick)]
    return list(dict.fromkeys(Setting(rule, first, min(agree, depth)) for agree, rule in rungs))


def sweep(reference: int, depths: Mapping[str, int]) -> Iterator[Setting]:
    """Every rule over a grid of its options, and every cheap model at every threshold."""
    yield from map(Setting, _rules(reference))
    for first, depth in depths.items():
        for agree, rule in product(range(1, depth + 1), _strong_rules(reference)):
            yield Setting(rule, first, agree)


def _strong_rules(reference: int) -> tuple[Rule, Rule, Rule]:
    return Rule("beta", reference), Rule("lead", reference), Rule("beta", reference, confidence=0.85)


def _rules(reference: int) -> Iterator[Rule]:
    yield from (Rule("fixed", n) for n in (1, 3, 5, 7, 10, 15, 20, 30, 40) if n < reference)
    for n_max in sorted({min(n, reference) for n in (5, 10, 20, reference)}):
        yield from (Rule("lead", n_max, lead=lead) for lead in range(2, min(n_max, 7)))
        yield from (Rule("flip", n_max, risk=risk) for risk in (0.001, 0.01, 0.05, 0.1, 0.2))
        yield from (Rule("beta", n_max, confidence=level) for level in (0.85, 0.9, 0.95, 0.99))
        yield from (Rule("ratio", n_max, tau=tau) for tau in (0.65, 0.75))
    for n_min, delta, tau in product((2, 3, 5), (1, 2, 4), (0.55, 0.65, 0.75, 0.85)):
        yield Rule("ratio", reference, min(n_min, reference), delta, tau=tau)
    for lead, extra, batch in product((2, 3, 4), (1, 2), (None, 2, 4)):
        yield Rule("lead", reference, min(lead + extra, reference), batch, lead)
