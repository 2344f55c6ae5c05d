"""Completions that never say `Answer:`: a bare value, or prose that ends in its conclusion."""

import re
from collections.abc import Iterator

from earlyvote.voting.reading.doubt import hedges, is_empty, refuses
from earlyvote.voting.reading.patterns import pattern
from earlyvote.voting.reading.prose import Span, sentences, trimmed
from earlyvote.voting.reading.text import read_text
from earlyvote.voting.reading.values import LONGEST_VALUE, Parse, Reading, located

_WORKING = pattern(
    r"\W*(?:(?:let(?:'s| me| us)|(?:first|next)(?:,| we| I)|then|now,|step \d|hmm+|thinking|still|"
    r"we (?:need|must|will|multiply|add|divide)|i (?:need|will|am|ran))(?!\w)"
    r"|首先|先算|接下来|然后|让我|我们(?:先|需要))",
    re.I,
)
_NARRATES = pattern(
    r"^(?:So|Thus|Therefore|Okay|We|Since|Because|If)\b[ ,]|(?:^|[.,] )I(?:'\w+)? [a-z]|所以|因为"
)
_THEREFORE = pattern(r"^(?:So|Thus|Therefore|Hence),? ")
_HEADING = pattern(
    r"#|.*:$|solution|analysis|explanation|reasoning|summary|sure|certainly|okay|解|分析"
    r"|(?:the end|enjoy|thanks|thank you|good luck|cheers)!?$|\[|.*[。!].",
    re.I,
)
_ANNOUNCES = pattern(r"(?:^|\n|:|\b(?:is|was|are|be)(?: the| an?)?|[是为]) ?$")
_FENCED_VALUE = pattern(r"```(?:text|math|latex|output)?\n?[^\n`]+\n?```$")
_NEAR = 200
_ONE_SENTENCE = 120
BOLD = pattern(r"\*\*([^*\n]{1,80})\*\*")


def is_finished(text: str) -> bool:
    text = text.rstrip()
    closed = text.rstrip("*\"')").endswith((".", "!", "。")) and not text.endswith("...")
    return closed or text.endswith(("**", "\n```"))


def is_working(text: str) -> bool:
    """Whether words are the writer thinking aloud."""
    return bool(_WORKING.match(text) or _NARRATES.search(text)) and not (text.istitle() and ":" not in text)


def is_phrase(text: str) -> bool:
    """Whether words that nothing announces are few enough to be an answer, not a sentence cut short."""
    words = text.split()
    if len(text) > (60 if text.isascii() or len(words) > 1 else 16) or is_working(text):
        return False
    return len(words) <= 5 or sum(word[0].islower() for word in words) <= len(words) // 2


def closing_sentence(text: str) -> Span | None:
    """The last sentence or displayed formula, unless it is a question, a refusal, or just after one."""
    end = len(text.rstrip())
    if text.endswith("```", 0, end):
        # The last line of a program is not what the program comes to.
        if not _FENCED_VALUE.search(text, max(end - LONGEST_VALUE, 0), end):
            return None
        end = len(text[: end - 3].rstrip())
    for opener, closer in (("$$", "$$"), ("\\[", "\\]")):
        if text.endswith(closer, 0, end) and (block := text.rfind(opener, 0, end - 2)) >= 0:
            return block, end
    line = max(text.rfind("\n", 0, end) + 1, end - 2 * LONGEST_VALUE)
    *_, (start, end) = (0, 0), *sentences(text, line, end)
    sentence = text[start:end]
    if not 0 < len(sentence) <= LONGEST_VALUE or sentence.endswith("?"):
        return None
    # What follows a refusal is its excuse or advice, not a conclusion.
    return None if refuses(sentence) or refuses(text[max(0, start - _NEAR) : start]) else (start, end)


def read_conclusion(text: str, alone: Parse, in_sentence: Parse) -> Reading | None:
    """A value alone on the last or first line, else what the last sentence gives, if it is finished."""
    span = closing_sentence(text)
    if not span:
        return None
    sentence = text[span[0] : span[1]]
    start, end = trimmed(text, *span)
    if is_empty(text[start:end]):
        return None
    if value := alone(_THEREFORE.sub("", text[start:end])):
        return located(value, start, end)
    if not is_finished(sentence) or hedges(sentence):
        return None
    bold = list(BOLD.finditer(text, *span))
    if len(bold) == 1 and (value := alone(bold[0][1])):
        return located(value, *bold[0].span(1))
    first = trimmed(text, *next(sentences(text, len(text) - len(text.lstrip()), span[0]), (0, 0)))
    if text[first[1] :].lstrip("*$.。 ").startswith("\n") and (value := alone(text[first[0] : first[1]])):
        return located(value, *first)
    return None if _WORKING.match(sentence) else located(in_sentence(text[start:end]), start, end)


def read_phrase(text: str, parse: Parse) -> Reading | None:
    """Free text: a name set apart from the rest, or else the whole completion, every word of it."""
    start, end = trimmed(text, 0, len(text))
    whole = text[start:end]
    if is_empty(whole) or refuses(text[-LONGEST_VALUE:]) or text.endswith(("?", "...", "…", ",")):
        return None
    for first, last in _set_apart(text, start):
        name = text[first:last]
        if is_phrase(name) and not is_empty(name) and not _HEADING.match(name):
            return located(parse(name), first, last)
    if is_phrase(whole) and "\n" not in whole:
        return located(parse(whole), start, end)
    is_prose = is_finished(text) and not is_working(whole) and not (len(whole) < 100 and hedges(whole))
    return located(read_text(whole), start, end) if is_prose else None


def _set_apart(text: str, start: int) -> Iterator[Span]:
    """The one thing in bold on the last line, then a last or first line that is only a name.

    A title, a signature and the last item of a list are none of these.
    """
    last_line = text.rfind("\n") + 1
    bold = list(BOLD.finditer(text, last_line))
    if len(bold) == 1 and is_finished(text) and not hedges(text[last_line:]):
        ends_text = not text[bold[0].end() :].strip(".。!")
        if len(text) <= _ONE_SENTENCE or (ends_text and _ANNOUNCES.search(text, last_line, bold[0].start())):
            yield bold[0].span(1)
    if last_line > start:
        before, first_end = text[:last_line].rstrip(), text.index("\n", start)
        lines = [(last_line, len(text))] * (
            is_finished(before) or before[-1] in ":$]" or before[-1].isdigit()
        )
        if len(text) <= 2 * _ONE_SENTENCE and is_finished(text) and not text[first_end:last_line].strip():
            lines.append((start, first_end))
        for first, last in (trimmed(text, *line) for line in lines):
            is_sentence = " " in text[first:last] or (last - first > 4 and text.startswith("。", last))
            if text[first:last].istitle() or not is_sentence:
                yield first, last
