"""An assistant's ordinary reply, which gives its answer in a sentence: `The capital of France is Paris.`"""

import re

from earlyvote.voting.reading.doubt import hedges, is_empty, refuses
from earlyvote.voting.reading.number import read_quantity
from earlyvote.voting.reading.patterns import pattern
from earlyvote.voting.reading.prose import HAN, Span, bare, before_remark, sentences, trimmed
from earlyvote.voting.reading.statements import is_grading
from earlyvote.voting.reading.unmarked import closing_sentence, is_finished, is_working
from earlyvote.voting.reading.values import Parse, Reading, located

LONGEST_REPLY = 500
"""Longer prose may be an essay, whose opening and whose passing names and figures are no answer."""

_NAME = r"(?:the )?[\"']?[A-ZÀ-Þ][^\s,]*(?:,? (?:(?:of|the|da|de|van|von) ){0,2}[A-ZÀ-Þ\d][^\s,]*){0,5}"
_SUBJECT = r"(?:[Tt]he [a-z]|[A-Z]\w+'s [a-z])[^,:;]{0,100}? (?:is|was|are)(?: called| known as)?:? "
# In `the red ball is heavier` the answer is the subject, so a common word needs a subject that asks for it.
_ASKING = r"(?=.*(?:\b(?:of|for|that|most|result|\w{3,}est)|'s) .*\b(?:is|was|are)\b)"
_TERM = (
    r"(?!(?:an?|not?|very|too|so|also|still|quite|that|to|in|on|at|as|of|for|by|with|and|more|most|less|one|"
    r"what|how|here|there|below|missing|incomplete|same|following|first|last|(?:in)?correct|right|wrong|"
    r"\w{3,}(?:ed|er|ly)|\w+est)\b)[a-z]+"
)
_NAMED = pattern(rf"{_SUBJECT}(?P<said>{_NAME})")
_TERMED = pattern(rf"{_ASKING}{_SUBJECT}(?P<said>(?:the )?{_TERM}(?: {_TERM})?)")
_AUTHORED = pattern(rf"[^,:;]{{1,80}} (?:written|built|born|[a-z]+ed) (?:by|on(?= \w+ \d)) (?P<said>{_NAME})")
_NAMED_IN_CHINESE = pattern(
    rf"(?![我你他她它这那])[^,:;]{{0,30}}[的最][^,:;]{{1,12}}?(?<![不但于还总可认因以成作])[是为] ?"
    rf"(?!一[个种位座]|[很最更]|非常|因为|为了)(?P<said>《[^》]+》|(?:(?![的了和与是])(?:{HAN}|[\w·])){{1,10}})"
)
_FIGURE = pattern(
    r"[^:;]{1,100}?(?: (?:is|are|was|equals|(?:is )?equal to|makes|gives|has|have|at|(?:in|on)(?= \d{4}$)) "
    r"|(?<![不没])(?:等于|是|为|有) ?)(?P<said>[^,:;]*(?:,\d{3}[^,:;]*)*)"
)
_DENIES = pattern(r"\b(?:not|never|if|whether|unless)\b|n't|如果|假设", re.I)
_COURTESY = pattern(
    r"(?:sure|certainly|of course|(?:great|good) question|好的|当然)\W*$|let me know|feel free|(?:I )?hope th"
    r"|(?:(?:is there )?anything|would you like|do you (?:want|have|need)|if you (?:have|need|want))\b"
    r"|希望|如果[你您]|还有(?:什么|其他)",
    re.I,
)
_TURNS = pattern(
    r"(?:^|[.,] )(?:but|however|or|no|maybe)\b|\b(?:actually|wait|instead|wrong)\b|但|不过|其实|不对|或者",
    re.I,
)
_THEREFORE = pattern(r"\W*(?:(?:So|Thus|Therefore|Hence),? |(?:所以|因此|综上所述),?)")
_SUMS_UP = pattern(
    r"\b(?:so|thus|therefore|hence|total|altogether|in all|now|left|remain\w*)\b|所以|因此|[一总]共|共有|剩",
    re.I,
)
_ARITHMETIC = pattern(r"=|\d ?[+*×÷] ?\d")
_REFERS_BACK = pattern(r"(?:It|Its|This|They|He|She|The city)\b|[它这他她]")


def complement(sentence: str) -> str | None:
    """The name, term or figure that a sentence exists to give."""
    if len(sentence) > LONGEST_REPLY or (sentence.isascii() and sentence.count(" ") < 2):
        return None
    clause = before_remark(sentence.replace("**", "")).removesuffix("!")
    found = _FIGURE.fullmatch(clause)
    if not (found and read_quantity(bare(found["said"]))):
        forms = (_NAMED, _TERMED, _AUTHORED, _NAMED_IN_CHINESE)
        found = next(filter(None, (form.fullmatch(clause) for form in forms)), None)
    if (
        not found
        or _DENIES.search(clause)
        or _TURNS.search(sentence)
        or is_empty(found["said"])
        or is_grading(clause)
    ):
        return None
    return bare(found["said"])


def concludes(text: str) -> bool:
    """Whether a figure in the last sentence is a result, not a fact in passing."""
    span = closing_sentence(text)
    if not span:
        return False
    sentence = text[span[0] : span[1]]
    sums_up = len(text) <= LONGEST_REPLY and _SUMS_UP.search(sentence)
    return bool(sums_up or _THEREFORE.match(sentence) or _ARITHMETIC.search(text))


def read_reply(text: str, parse: Parse) -> Reading | None:
    """A closing `So the capital is Paris`, or the first sentence of a short reply that stands by it."""
    last = closing_sentence(text)
    if last and is_finished(text) and (therefore := _THEREFORE.match(text, *last)):
        reading = _read_sentence(text, (therefore.end(), last[1]), parse)
        is_remark = reading and reading.shown.islower() and len(text) > LONGEST_REPLY
        return None if is_remark else reading
    if len(text) > LONGEST_REPLY or refuses(text):
        return None
    spans = [s for s in sentences(text, 0, len(text)) if not _COURTESY.match(text[s[0] : s[1]].lstrip())]
    if not spans or not (reading := _read_sentence(text, spans[0], parse)):
        return None
    first, *rest = (text[start:end].strip() for start, end in spans)
    if not rest:
        is_whole = is_finished(first) or (complement(first) and ", " not in first)
        return reading if is_whole and not is_working(first) else None
    return reading if _stands(reading, first, rest, parse) else None


def _read_sentence(text: str, span: Span, parse: Parse) -> Reading | None:
    start, end = trimmed(text, *span)
    sentence = text[start:end]
    value = None if hedges(sentence) or "?" in sentence else parse(sentence)
    if value and (place := text.rfind(value.shown, start, end)) >= 0:
        start, end = place, place + len(value.shown)
    return located(value, start, end)


def _stands(reading: Reading, first: str, rest: list[str], parse: Parse) -> bool:
    """Whether the other sentences only say more about the first one's answer."""
    more = " ".join(rest)
    if not is_finished(more) or _TURNS.search(more) or any(map(is_working, [first, *rest])):
        return False
    if read_quantity(reading.key):
        return not _SUMS_UP.search(more) and set(re.findall(r"\d+(?:\.\d+)?", more)) <= {reading.key}
    is_name = not reading.shown.islower() or reading.shown.startswith("the ")
    return is_name and bool(_REFERS_BACK.match(more) or reading.shown in rest[0])
