"""Why a stop may deserve a person's look."""

from earlyvote.voting.tally import Tally

REASONS = {
    "feedback_wrong": (100, "Feedback says the answer is wrong"),
    "audit_disagreed": (90, "The full vote gave another answer"),
    "identical_texts": (70, "The samples are the same text"),
    "tie": (60, "The vote did not settle"),
    "unreadable": (50, "Many samples had no readable answer"),
    "thin_lead": (40, "The lead was thin when the samples ran out"),
}
"""Each reason's severity, and its words."""
LONG_TEXT = 200
"""A label may rightly repeat byte for byte. A text of this many characters does not."""


def suspicions(tally: Tally, unsettled: bool, stop_reason: str, identical: bool) -> list[str]:
    unreadable = tally.n - sum(tally.counts.values())
    ran_out = stop_reason in ("n_max", "decided")
    found = {
        "identical_texts": identical,
        "tie": unsettled and not identical,
        "unreadable": 3 * unreadable > tally.n,
        "thin_lead": ran_out and tally.second > 0 and tally.top - tally.second in (1, 2),
    }
    return [reason for reason, holds in found.items() if holds]
