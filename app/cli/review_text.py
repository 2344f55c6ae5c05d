"""The review queue and a question's story, for the terminal."""

import json
from collections.abc import Iterator
from textwrap import indent
from typing import Any

from earlyvote.review.queue import Page
from earlyvote.review.story import AuditStory, StageStory, Story
from earlyvote.words import counted, moment, one_line, printable, table


def queue_text(page: Page, reviewed: bool) -> str:
    if not page.items:
        return "Nothing has been reviewed." if reviewed else "Nothing is waiting for review."
    rows = [["JOB", "ID", "ANSWER", "SAMPLES", "RATIO", "REASONS", "QUESTION"]]
    for item in page.items:
        reasons = ", ".join(reason.code for reason in item.reasons)
        vote = [one_line(item.answer or "", 20), str(item.samples), f"{item.vote_ratio:.0%}"]
        rows.append([item.job, str(item.id), *vote, reasons, one_line(item.question, 40)])
    more = f" For more, add --after {page.next}" if page.next else ""
    return f"{table(rows)}\n\nSee one with `earlyvote review show JOB ID`.{more}"


def audit_text(audit: AuditStory) -> str:
    if audit.state != "done":
        return f"The full vote failed: {audit.error}" if audit.error else "The full vote is not in yet."
    verb = "changes the answer to" if audit.changed else "agrees:"
    return f"The full vote of {audit.samples} samples {verb} {audit.answer or '(no answer)'}"


def story_text(story: Story, texts: bool) -> str:
    return printable("\n".join(_story(story, texts)))


def _story(story: Story, texts: bool) -> Iterator[str]:
    for message in story.messages:
        yield f"{message['role']}:\n{indent(message['content'], '  ')}\n"
    if not (result := story.result):
        yield "It has no result yet."
        return
    yield f"{result.status}: {result.error or result.answer or '(no answer)'}"
    if story.gold:
        yield f"gold: {story.gold}"
    for stage in story.stages:
        yield from _stage(stage, texts)
    yield ""
    if story.audit:
        yield f"Audit ({story.audit.kind}): {audit_text(story.audit)}"
    for reason in story.reasons:
        state = "open" if reason.reviewed_by is None else f"reviewed by {reason.reviewed_by}"
        yield f"Review: {reason.words} ({state})."
    for index, given in enumerate(story.feedback):
        said = [
            "right" if given.correct else "wrong",
            given.correction and f"it is {given.correction}",
            given.comment,
        ]
        title = "Earlier feedback" if index else "Feedback"
        yield f"{title} from {given.author}, {moment(given.created_at)}: {'; '.join(filter(None, said))}"


def _stage(stage: StageStory, texts: bool) -> Iterator[str]:
    yield f"\n{stage.model}, {counted(stage.counted, 'sample')}. {stage.why}"
    for number, batch in enumerate(stage.batches, 1):
        yield f"  batch {number}: +{batch.size}, then {_tally(batch.votes)}"
    for sample in stage.samples:
        late = "" if sample.slot < stage.counted else " (after the stop)"
        yield f"  sample {sample.slot + 1}: {one_line(sample.shown or '(no answer)', 80)}{late}"
        if texts:
            yield indent(sample.text, "    | ")


def _tally(votes: dict[str, Any]) -> str:
    if any(isinstance(counts, dict) for counts in votes.values()):
        return json.dumps(votes, ensure_ascii=False)
    return ", ".join(f"{count} for {one_line(vote, 30)}" for vote, count in votes.items()) or "no votes"
