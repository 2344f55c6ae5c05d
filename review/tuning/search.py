"""Replays the settings, certifies the ladders and picks the cheapest setting that passed."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

from earlyvote.review.tuning import settings
from earlyvote.review.tuning.certify import Ladder, certify
from earlyvote.review.tuning.conclusions import conclude
from earlyvote.review.tuning.results import Candidate, Tuning
from earlyvote.review.tuning.settings import ONE_SAMPLE, USUAL_MAX_CHANGED, Setting
from earlyvote.review.tuning.table import Table
from earlyvote.review.tuning.trials import USUAL_REFERENCE, ModelRecordings, Trials
from earlyvote.voting.errors import InputError
from earlyvote.voting.rules import Rule
from earlyvote.voting.statistics import trials_needed

SMALLEST_LIMIT = 1e-6


def tune(
    strong: ModelRecordings,
    cheap: Sequence[ModelRecordings] = (),
    *,
    max_changed: float = USUAL_MAX_CHANGED,
    reference: int | None = USUAL_REFERENCE,
    current: Rule | Setting | None = None,
    seed: int = 0,
    prompt_per_sample: bool = False,
    quick: bool = False,
) -> Tuning:
    """Find the cheapest setting that changes at most `max_changed` of the strong model's full votes.

    `reference` is the size of that vote; None means 20, or what the recordings hold if fewer.
    `current` is the setting in use, by default `run`'s. The prompt is billed once a batch unless
    `prompt_per_sample`. `quick` certifies the same settings, but replays only the ladders, in one order.
    """
    if not SMALLEST_LIMIT <= max_changed < 1:
        raise InputError(
            f"max_changed is a share from {SMALLEST_LIMIT:f} to below 1 (0.01 is 1%), not {max_changed}."
        )
    orders = 1 if quick else None
    trials = Trials(
        strong, cheap, reference=reference, seed=seed, orders=orders, prompt_per_sample=prompt_per_sample
    )
    table = Table(trials, max_changed)
    trunk, ladders = _order(trials, cheap)
    statuses = certify(trunk, ladders, lambda rung: table[rung].changed, trials.count, max_changed)
    for rung, status in statuses.items():
        table[rung].status = status
    paths = [[table[rung] for rung in (*trunk, *ladder)] for ladder in ladders]
    certified = [row for path in paths for row in path if row.certified]
    estimate, most_changed = _estimate(paths, max_changed)
    now = _replayable(current, trials)
    swept = () if quick else settings.sweep(trials.reference, trials.depths)
    shown = dict.fromkeys(filter(None, [*statuses, now, trials.full_vote, *swept]))
    tuning = Tuning(
        model=strong.name,
        first_models=list(trials.depths),
        questions=trials.count,
        questions_with_gold=table.with_gold,
        too_short=trials.too_short,
        unmatched=trials.unmatched,
        fields=trials.fields,
        reference=trials.reference,
        max_changed=max_changed,
        seed=seed,
        orders=trials.orders,
        cost_basis="samples" if not trials.counts_tokens else "usd" if trials.priced else "tokens",
        recommended=_cheapest(certified) if certified else None,
        more_questions_needed=max(0, trials_needed(0, max_changed) - trials.count),
        best_estimate=estimate,
        more_questions_for_estimate=max(
            int(not estimate.certified), trials_needed(most_changed, max_changed) - trials.count
        ),
        current=table[now] if now else None,
        one_sample=table[ONE_SAMPLE],
        full_vote=table[trials.full_vote],
        voting_pays=table.voting_pays(),
        candidates=sorted(
            (table[setting] for setting in shown), key=lambda row: (row.cost_vs_fixed, row.changed)
        ),
    )
    tuning.conclusions = conclude(tuning)
    return tuning


def _order(trials: Trials, cheap: Sequence[ModelRecordings]) -> tuple[Ladder, list[Ladder]]:
    """It depends on prices and on how many samples were recorded, never on an answer."""
    by_price = sorted(cheap, key=lambda model: (model.price.output if model.price else 0, model.name))
    cascades = [settings.cascade_ladder(trials.reference, m.name, trials.depths[m.name]) for m in by_price]
    return settings.trunk(trials.reference), [*cascades, settings.bold_ladder(trials.reference)]


def _replayable(current: Rule | Setting | None, trials: Trials) -> Setting | None:
    setting = current if isinstance(current, Setting) else Setting(current or Rule(n_max=trials.reference))
    if setting.rule.n_max > trials.reference:
        return None
    return None if setting.first and setting.first_agree > trials.depths.get(setting.first, 0) else setting


def _cheapest(rows: Iterable[Candidate]) -> Candidate:
    """Rows come in the order of testing, so a tie goes to the more cautious."""
    return min(rows, key=lambda row: row.cost_vs_fixed)


def _estimate(paths: list[list[Candidate]], max_changed: float) -> tuple[Candidate, int]:
    """The best estimate, and the most changed answers on the way to it."""
    reached = [list(takewhile(lambda row: row.changed_share <= max_changed, path)) for path in paths]
    best = _cheapest(row for path in reached for row in path)
    way = next(path[: path.index(best) + 1] for path in reached if best in path)
    return best, max(row.changed for row in way)
