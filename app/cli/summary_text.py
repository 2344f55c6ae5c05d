"""The summary that ends a run."""

import time
from collections.abc import Iterator

from earlyvote.summary import Accuracy, Summary
from earlyvote.words import counted, duration, money, printable, table

_BAR, _MOST_BARS, _MOST_LABELS = 32, 20, 12
_FEW_ROWS = 300
_DEARER_THAN_FIXED = 1.05
_PURPOSES = {
    "answer": "answers",
    "audit": "audits",
    "warmup": "warm-up audits",
    "probe": "probes",
    "discarded": "discarded",
}


def summary_text(summary: Summary, bought_before: int = 0) -> str:
    """`bought_before` is how many samples this job had when the run joined it."""
    statuses = ", ".join(f"{count:,} {status}" for status, count in summary.statuses.items())
    head = f"Job {summary.id} is {summary.status}: {statuses}, in {duration(summary.seconds)}."
    sections = {
        "Samples": _samples(summary),
        "Spent": _spent(summary),
        "Reused": _reused(summary, bought_before),
        "Cost": _cost(summary),
        "Accuracy": _accuracy(summary.accuracy),
        "Worth it?": _worth(summary),
        "Audits": [summary.audits.verdict] if summary.audits.audited or summary.audits.unfinished else [],
    }
    lines = [
        f"{'' if index else title:<10} {line}"
        for title, part in sections.items()
        for index, line in enumerate(part)
    ]
    return printable("\n".join([head, "", *lines]).rstrip())


def _samples(summary: Summary) -> Iterator[str]:
    if not summary.histogram:
        return
    yield f"{summary.mean_samples:.2f} a question, {summary.samples:,} in all"
    width = -(-max(summary.histogram) // _MOST_BARS) if len(summary.histogram) > _MOST_BARS else 1
    bars: dict[str, int] = {}
    for samples, questions in summary.histogram.items():
        low = (samples - 1) // width * width + 1
        label = f"{low}-{low + width - 1}" if width > 1 else str(samples)
        bars[label] = bars.get(label, 0) + questions
    for label, questions in bars.items():
        bar = "█" * round(_BAR * questions / max(bars.values())) or "▏"
        yield f"{label:>{max(map(len, bars))}} {bar} {questions:,}"
    if summary.first:
        yield "answered by " + ", ".join(
            f"{model}: {count:,}" for model, count in summary.answered_by.items()
        )
    if cut := summary.stop_reasons.get(summary.cut_short or ""):
        yield f"{counted(cut, 'row')} cut short by the {summary.cut_short}"
    if copies := summary.stop_reasons.get("copies"):
        yield f"{counted(copies, 'row')} unsettled because the samples are copies; --fresh buys them anew"


def _spent(summary: Summary) -> Iterator[str]:
    tokens = sum(line.input_tokens + line.output_tokens for line in summary.spent)
    amount = f"{tokens:,} tokens (price unknown)" if summary.spend is None else money(summary.spend)
    yield (amount if summary.spent else "nothing") + (
        f" of a budget of {money(summary.budget)}" if summary.budget else ""
    )
    for line in summary.spent if len(summary.spent) > 1 and summary.spend != 0 else ():
        cost = f"{line.input_tokens + line.output_tokens:,} tokens" if line.cost is None else money(line.cost)
        yield f"{line.model}, {_PURPOSES[line.purpose]}: {counted(line.samples, 'sample')}, {cost}"
    if summary.unconfirmed:
        yield f"and {money(summary.unconfirmed)} unconfirmed, for calls that were sent and never answered"
    if summary.surplus_samples:
        yield f"{counted(summary.surplus_samples, 'surplus sample')} among them, stored but not counted"


def _reused(summary: Summary, bought_before: int) -> Iterator[str]:
    if bought_before:
        age = duration(summary.seconds)
        yield f"{counted(bought_before, 'sample')} from this job's earlier runs, up to {age} old"
    if summary.oldest_reused:
        whole = f"{summary.reused_questions:,} of {counted(summary.total, 'question')} needed no new one"
        age = duration(time.time() - summary.oldest_reused)
        yield f"{counted(summary.reused_samples, 'stored sample')}, up to {age} old (--fresh buys anew)"
        yield whole


def _cost(summary: Summary) -> Iterator[str]:
    if not (against := summary.comparison):
        return
    own, single, fixed = (
        f" ({money(cost)})" if cost else ""
        for cost in (against.cost, against.cost_single, against.cost_fixed)
    )
    yield (
        f"the answers{own} cost {against.times_single:.1f} times one sample{single}, "
        f"{against.share_of_fixed:.0%} of a fixed {summary.n_max}{fixed}"
    )
    if summary.first:
        yield f"where {summary.model} was not asked, its samples are taken to be as long as {summary.first}'s"
    elif against.share_of_fixed > _DEARER_THAN_FIXED:
        yield "each batch pays for the prompt again, so --rule fixed is cheaper here"


def _accuracy(accuracy: Accuracy | None) -> Iterator[str]:
    if not accuracy:
        return
    yield f"{accuracy.voted:.1%} voted, {accuracy.single:.1%} with one sample ({accuracy.graded:,} graded)"
    if unread := accuracy.unreadable_gold:
        yield f"{counted(unread, 'row')} counted as wrong for a gold that is not a possible answer"
    shown = accuracy.by_label[:_MOST_LABELS]
    width = max((len(f"{each.questions:,}") for each in shown), default=0)
    for each in shown:
        yield f"{each.correct / each.questions:>6.1%} of {each.questions:>{width},}  {each.label[:40]}"
    if hidden := len(accuracy.by_label) - len(shown):
        yield f"and {counted(hidden, 'label')} that did no worse (--json has them all)"
    for mix_up in accuracy.confusions[:5]:
        answer = mix_up.answer or "no answer"
        yield f"confused: {mix_up.gold[:40]} taken for {answer[:40]}, {counted(mix_up.questions, 'time')}"


def _worth(summary: Summary) -> Iterator[str]:
    questions = sum(summary.histogram.values())
    if not (against := summary.comparison) or summary.mean_samples <= 1 or summary.pause_kind == "copies":
        return
    yield f"Against one sample, the vote changed {against.changed_by_vote:,} of {questions:,} answers."
    accuracy = summary.accuracy
    gain = 100 * (accuracy.voted - accuracy.single) if accuracy else 0
    if against.voting_pays:
        yield f"Voting pays here: {gain:.1f} points better for {against.times_single:.1f} times the cost."
    elif against.voting_pays is False:
        no_better = accuracy and gain <= 0
        why = "it was no more accurate than one sample" if no_better else "it changed under 1% of the answers"
        yield f"Voting does not pay here: {why}."
        yield "--rule fixed --n-max 1 buys one sample a question."
        if (judged := accuracy.graded if accuracy else questions) < _FEW_ROWS:
            yield f"{counted(judged, 'row')} can hide a small gain, so check on a few hundred first."
    elif gain > 0 and not summary.first:
        yield f"The gain of {gain:.1f} points could be chance: more rows with gold would tell."
    elif against.changed_by_vote and accuracy and not summary.first:
        yield "It was no more accurate, but more rows with gold might show a gain."
    elif against.changed_by_vote and not accuracy:
        yield "A gold column would show whether they changed for the better."


def jobs_text(summaries: list[Summary]) -> str:
    if not summaries:
        return "There are no jobs yet. Start one with: earlyvote run FILE -o OUT --model M"
    rows = [["JOB", "STATUS", "DONE", "SAMPLES", "SPENT", "AGE", "MODEL", "NAME"]]
    for job in summaries:
        status = f"{job.status} ({job.pause_kind})" if job.status == "paused" else job.status
        spend = "?" if job.spend is None else money(job.spend)
        progress = [f"{job.finished:,}/{job.total:,}", f"{job.mean_samples:.1f}", spend]
        rows.append(
            [job.id, status, *progress, duration(time.time() - job.created_at), job.model, job.name or ""]
        )
    return table(rows)
