"""Yes or no, and a grader's verdict."""

import re

from earlyvote.voting.reading.doubt import hedges, refuses
from earlyvote.voting.reading.patterns import pattern
from earlyvote.voting.reading.prose import sentences
from earlyvote.voting.reading.text import unstyled
from earlyvote.voting.reading.unmarked import closing_sentence, is_finished, is_phrase
from earlyvote.voting.reading.values import LONGEST_VALUE, Reading, Value, located

YES, NO = Value("yes", "yes"), Value("no", "no")

_FOR = "yes|yeah|yep|true|correct|affirmative|是的?|对的?|正确的?|肯定的|没错|真|成立"
_AGAINST = (
    "no|nope|not (?:at all|really|the case)|(?<=ly )not|false|incorrect|untrue|wrong"
    "|否|否定的|不是的?|错误?的?|假"
)
_ALSO_FOR = "y|1|right|valid|pass(?:ed)?|可以|能|会|有|合格|通过|及格|[✓✔✅√]"
_ALSO_AGAINST = "n|0|not|invalid|negative|fail(?:ed)?|不|没有|[✗✘❌×]"
_EMPHASIS = (
    r"(?:(?:definitely|certainly|absolutely|clearly|probably|a (?:clear|definite)|(?:I think )?it(?:'s| is)"
    r"|(?:this|that|(?:the|this|that) (?:statement|claim)) is)(?: |(?=n't))|[这该]个?(?:说法|命题)是?)?"
)
_END = r"[*_]{0,3}(?:$|[,.!;:。\n(—]| [-(—]| because| since| (?:it|I|he|she|they) )"
_PLAIN = pattern(rf"{_EMPHASIS}(?P<not>n[o']t |不)?(?:(?P<yes>{_FOR})|{_AGAINST}){_END}", re.I)
_ANY = pattern(
    rf"{_EMPHASIS}(?P<not>n[o']t |[不未])?(?:(?P<yes>{_FOR}|{_ALSO_FOR})|{_AGAINST}|{_ALSO_AGAINST})"
    rf"(?![.,:]\d){_END}",
    re.I,
)
_BOTH = pattern(r"\b(?:yes ?(?:and|or|/) ?no|no ?(?:and|or|/) ?yes|true ?(?:or|/) ?false)\b", re.I)
_VERDICT = pattern(
    r"(?P<partly>\b(?:part(?:ial)?ly|half|mostly|almost) |部分|基本|不完全|是否)?"
    r"(?P<not>(?:\bnot|n't|\bnever) (?:(?:quite|entirely|fully|be|a|the|give|get|reach) ){0,2}"
    r"|不是?|没有?|并非|未|无)?"
    r"(?:(?P<yes>\b(?:yes|true|correct(?:ly)?|match(?:es)?(?= the (?:ref|key|correct|expected))"
    r"|(?:(?<=is )|(?<=not )|(?<=n't ))right)\b|正确|成立"
    r"|(?<=答案)(?:一致|相符)|(?<=答案不)(?:一致|相?符)"
    r"|(?<=[判答做不是算全])对(?![于应比称])|对(?=了|的?[,。]))"
    r"|\b(?:no(?=[*]{0,2}(?:[.,!]|$))|false|incorrect(?:ly)?|wrong)\b|错误?|有误)"
    r"(?P<quoted> (?:answer|value|result|solution|one)(?: is| was| should| would| of|:| \d)"
    r"|的?(?:答案|结果|解法|做法|选项)(?=[是为应:\d])| or )?",
    re.I,
)
_CONCESSION = pattern(r"(?:\b(?:although|though|if|whether)\b|虽然|尽管|如果)[^,.。]*", re.I)
_SO = pattern(r"\b(?:so|therefore|thus),? \**(yes|no)\**[,.!]", re.I)
_DECORATION = pattern(r"[\s*_#>\"']*")


def read_plain_boolean(clause: str) -> Value | None:
    """A clause that opens with a word that can only be yes or no."""
    return _opening(_PLAIN, clause)


def read_boolean_word(label: str) -> Value | None:
    return _polarity(found) if (found := _ANY.fullmatch(label)) else None


def read_boolean(clause: str) -> Value | None:
    if len(clause) > LONGEST_VALUE or _BOTH.search(clause):
        return None
    return _opening(_ANY, clause) or _last_verdict(clause)


def read_opening(text: str) -> Reading | None:
    """A reply that starts with its verdict: `No. Whales are mammals.`"""
    start = found.end() if (found := _DECORATION.match(text)) else 0
    start, end = next(sentences(text, start, min(len(text), start + LONGEST_VALUE)), (0, 0))
    sentence = text[start:end]
    if _BOTH.search(sentence) or re.match(r"\w+,? (?:or|maybe|wait)\b", sentence):
        return None
    value = read_plain_boolean(sentence)
    return located(value, start, start + len(re.split(_END, sentence, maxsplit=1)[0]))


def read_closing(text: str) -> Reading | None:
    """A reply whose last sentence draws its verdict: `Nothing divides it, so yes, it is prime.`"""
    span = closing_sentence(text)
    found = _SO.search(text, *span) if span and is_finished(text) else None
    return located(read_plain_boolean(found[1]), *found.span(1)) if found else None


def read_verdict(text: str) -> Reading | None:
    """The opening verdict, or else the last one in a finished text."""
    if opening := read_opening(text):
        return opening
    last = closing_sentence(text)
    if not last:
        return None
    closing = text[last[0] : last[1]].strip()
    if not hedges(closing) and (value := read_boolean_word(closing.strip("*_`\"'"))):
        return located(value, *last)
    if not (is_finished(closing) or is_phrase(closing.rpartition(",")[2])):
        return None
    for start, end in reversed(list(sentences(text, max(last[1] - LONGEST_VALUE, 0), last[1]))):
        sentence = text[start:end]
        if _verdicts(sentence):
            unsure = hedges(sentence) or refuses(sentence) or _BOTH.search(sentence) or sentence.endswith("?")
            return None if unsure else located(_last_verdict(sentence), start, end)
    return None


def _opening(words: re.Pattern[str], clause: str) -> Value | None:
    return _polarity(found) if (found := words.match(unstyled(clause))) else None


def _polarity(found: re.Match[str]) -> Value:
    return YES if bool(found["yes"]) != bool(found["not"]) else NO


def _verdicts(sentence: str) -> list[re.Match[str]]:
    own = _CONCESSION.sub("", sentence.replace("*", ""))
    return [found for found in _VERDICT.finditer(own) if not found["quoted"]]


def _last_verdict(sentence: str) -> Value | None:
    verdicts = _verdicts(sentence)
    # In `correct, not wrong` the two agree, and in `the method is right but the sum is wrong` the last rules.
    return _polarity(verdicts[-1]) if verdicts and not verdicts[-1]["partly"] else None
