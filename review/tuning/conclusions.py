"""A tuning's findings as plain sentences, the most important first."""

from earlyvote.review.tuning.results import Candidate, Tuning


def conclude(tuning: Tuning) -> list[str]:
    parts = (
        _recommendation,
        _against_current,
        _estimate,
        _cascade,
        _shared_risk,
        _voting,
        _too_short,
        _unmatched,
    )
    return [sentence for part in parts if (sentence := part(tuning))]


def _recommendation(tuning: Tuning) -> str:
    best, limit = tuning.recommended, _limit(tuning)
    if best is None:
        return (
            f"Nothing can be certified yet: a limit of {limit} changed answers takes "
            f"{_count(tuning.more_questions_needed, 'more question')} than the {tuning.questions:,} here."
        )
    return (
        f"Use {best.label}: {best.mean_samples:.2f} samples a question, at {best.cost_vs_fixed:.0%} "
        f"of the cost of a fixed {tuning.reference}. It changed {best.changed:,} of {tuning.questions:,} "
        f"answers, which certifies at 95% confidence that it changes at most {limit}."
    )


def _against_current(tuning: Tuning) -> str | None:
    best, current = tuning.recommended, tuning.current
    if current is None:
        return "The current setting needs samples that these recordings lack, so it is not shown."
    if best is None:
        return f"The current setting, {current.label}, buys {_figures(current)}."
    if best.flags == current.flags:
        return "That is the current setting: keep it."
    ratio = best.cost_vs_fixed / current.cost_vs_fixed
    if ratio <= 1:
        return f"That costs {1 - ratio:.0%} less than the current setting, {current.label}."
    return (
        f"That costs {ratio - 1:.0%} more than the current setting, {current.label}, which is not "
        f"certified: it changed {current.changed_share:.1%} of answers."
    )


def _estimate(tuning: Tuning) -> str | None:
    estimate, best = tuning.best_estimate, tuning.recommended
    if best and estimate.cost_vs_fixed > 0.98 * best.cost_vs_fixed:
        return None
    return (
        f"The best estimate, uncertified, is {estimate.label}, which buys {_figures(estimate)}. "
        f"Certifying it takes at least {_count(tuning.more_questions_for_estimate, 'more question')}."
    )


def _cascade(tuning: Tuning) -> str | None:
    cascades = [row for row in tuning.candidates if "first" in row.settings]
    if not cascades or (tuning.recommended and "first" in tuning.recommended.settings):
        return None
    if "first" in tuning.best_estimate.settings:
        return "No cascade is recommended yet: one looks cheaper, but these questions do not certify it."
    safest = min(cascades, key=lambda row: row.changed)
    if safest.changed_share > tuning.max_changed:
        return (
            f"No cascade pays here: even the safest, {safest.label}, changed "
            f"{safest.changed_share:.1%} of answers, against a limit of {_limit(tuning)}."
        )
    return f"No cascade pays here: within the limit, {tuning.model} alone costs less."


def _shared_risk(tuning: Tuning) -> str | None:
    best = tuning.recommended
    for row in tuning.candidates:
        held_back = row.status in ("failed", "too_few") and row.changed_bound <= tuning.max_changed
        if best and held_back and row.cost_vs_fixed < best.cost_vs_fixed:
            return (
                f"The cheaper {row.label} would pass if tested alone, but the models tried share one 5% "
                "chance of a false certificate. More questions would settle it."
            )
    return None


def _voting(tuning: Tuning) -> str:
    one, full = tuning.one_sample, tuning.full_vote
    chosen = tuning.recommended or tuning.best_estimate
    facts = f"The full vote changed {one.changed_share:.1%} of one sample's answers"
    if one.accuracy is not None and full.accuracy is not None:
        facts += f", and accuracy goes from {one.accuracy:.1%} to {full.accuracy:.1%}"
    if tuning.voting_pays is False:
        return f"Voting does not pay here. {facts}, at {full.cost_vs_one_sample:.1f} times the cost."
    if tuning.voting_pays:
        verdict = "Voting pays here."
    elif one.changed_share <= tuning.max_changed:
        verdict = "Voting may not pay here."
    elif one.accuracy is None:
        verdict = "Without gold answers there is no telling whether voting pays."
    else:
        verdict = "Voting has not been shown to pay: the difference in accuracy could be chance."
    role = "recommendation" if tuning.recommended else "best estimate"
    cost = f"the {role} costs {chosen.cost_vs_one_sample:.1f} times as much as one sample"
    return f"{verdict} {facts}; {cost}."


def _too_short(tuning: Tuning) -> str | None:
    if not tuning.too_short:
        return None
    return (
        f"Left out: {_count(tuning.too_short, 'question')} with fewer than {tuning.reference} samples. "
        "If they stopped early, the rest are not a random sample of your traffic, and these figures "
        "do not hold for it."
    )


def _unmatched(tuning: Tuning) -> str | None:
    if not tuning.unmatched:
        return None
    return f"Left out: {_count(tuning.unmatched, 'question')} that not every model recorded in full."


def _figures(row: Candidate) -> str:
    return f"{row.mean_samples:.2f} samples a question and changed {row.changed_share:.1%} of answers"


def _limit(tuning: Tuning) -> str:
    return f"{tuning.max_changed * 100:g}%"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
