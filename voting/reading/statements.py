"""Finding the places where a completion says `this is my answer`."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import Literal, NamedTuple

from earlyvote.voting.reading.patterns import pattern
from earlyvote.voting.reading.prose import Span

Form = Literal["label", "box", "prose", "verdict", "score", "aside"]
MOST_MARKERS = 24
_TAIL = 100

_IS = (
    r"(?:is|was|are|would be|should be|must be|will be|seems to be|appears to be|remains|becomes)\b"
    r"(?: (?:therefore|thus|then|actually|indeed|still|simply|clearly)\b)?[ *]{0,3}:?"
)
_COLON = r"[ *_]{0,4}(?:\([^()\n]{1,30}\)[ *]{0,3})?(?::|=| - |—|→)"
_FORMS = {
    "box": [r"\\(?:boxed|fbox|framebox)(?![a-z])"],
    "label": [
        rf"(?<![a-z])(?:answers?|ans)(?:{_COLON}|[ *_]{{0,4}}$)",
        r"<answer>|^#### (?=[-$]?\d[\d,.]* *$)",
        r"答案?[ *]{0,3}[:】]|答案[ *]{0,3}$",
    ],
    "prose": [
        r"\banswer is not [^\s,;]{1,20}(?:[,;] it(?:'s| is)|,? but(?: rather)?)(?= \S{1,30}\s*\Z)",
        rf"\banswers?(?: to (?:the|this|your) \w+| here)?[ *]{{1,3}}{_IS}",
        rf"\b(?:correct|best|right|final) (?:option|choice|value|result|label|category)(?: {_IS}|{_COLON})",
        r"\bi(?:'ll|'d| will| would)? (?:choose|pick|select|go with)(?= \W{0,3}(?:option |[a-z]\W{0,4}$))",
        r"\b(?:wait|actually|no|sorry|oops)[,:]? (?:it's|it is|it should be|i meant?)(?= \S{1,30}\s*\Z)",
        r"\bcorrection:",
        r"(?:答案|正确选项|最终结果)(?:应该|应当|应|就)?(?:[是为选]|等于):?",
        r"(?:故|应该?|所以|因此)选择?:?",
    ],
    "verdict": [
        rf"\b(?:score|verdict|grade|rating|marks?|judge?ment|decision){_COLON}",
        r"(?:得分|评分|分数|判定|判断|评判)(?:结果)?[ *]{0,3}:",
        r"判定?为?(?=对|错|不?正确)",
    ],
    "score": [
        r"\b(?:score (?:is|of)|i (?:would )?(?:give|award)(?: it| this)?(?: a)?)(?= \d)",
        r"(?:得分|评分)[为是]?(?= ?\d)|[得给](?= ?\d[\d./]{0,8} ?分(?!钟))",
    ],
    "aside": [
        rf"\b(?:result|conclusion|label|category|classification|sentiment|output|option|choice){_COLON}",
        r"(?:结论|结果|类别|分类|标签)[ *]{0,3}:",
    ],
}
# The look-ahead turns away most positions before any form is tried.
_MARKER = pattern(
    r"(?=[^\x00-\x7f]|[\\<#]"
    r"|(?<![a-z])(?:an|ac|be|c[aloh]|de|fi|gr|i[ ']|ju|la|ma|no|o[opu]|r[aei]|s[ceo]|ve|wa))"
    + "(?:{})".format("|".join(f"(?P<{form}>{'|'.join(patterns)})" for form, patterns in _FORMS.items())),
    re.M,
)
_SUPPOSED = pattern(
    r"(?:\b(?:if|whether|suppose|supposing|assume|assuming|unless)(?: that)? (?:the|our|my)(?: \w+)?"
    r"|\b(?:student|pupil|candidate|user)(?:'s|s')?(?: final)?"
    r"|\b(?:this|their|his|her|wrong|incorrect|tempting)"
    r"|\b(?:confidence|check(?:ing)?|verify(?:ing)?)(?: the| this| our| my)?"
    r"|(?:学生|考生|同学|他|她)(?:给出)?的?(?:最终|作|回)?|如果|假设|若|解|置信度?)[ *_]*$"
)
_CONDITION = pattern(r"\b(?:if|had|without|otherwise)\b(?:[^.\n]|\.\d)*$")
_REFERENCE = pattern(r"(?:\b(?:correct|right|reference|expected|model|actual)|正确的?|参考|标准)[ *]*$")
_GRADING = pattern(
    r"\b(?:student|pupil|candidate)(?:'s (?:final )?(?:answer|response|solution)| (?:answer|wrote|gave|got))"
    r"|\b(?:score|verdict|grade)\**:|(?:学生|考生)(?:给出)?的?(?:答|[回作解]答|写)|(?:得分|评分|判定)\**:"
    r"|判[对错为]|(?:答案|回答|解答)(?:不?正确|错误|有误)[。!]?$",
    re.I,
)
_COMMENT = pattern(
    r"[ *]*(?:(?:(?:mostly|partly|partially|also|fully) )?"
    r"(?:not(?! true| false)|based|correct|incorrect|wrong|right(?= [a-z]{0,3}\b| because)|"
    r"consistent|supported|derived|confirmed|verified|reasonable|rounded|given|expressed|obtained|found|"
    r"because|below|as follows|in (?:the|line)|unique|plausible|valid)\b|正确|错误|对的|错的|根据|基于|合理)"
)
_HEADING = pattern(r"[#*_ \d.]*(?:(?:the )?final |最终)?")
_LEAD_IN = pattern(r"(?:[\s*:]|(?<=\n)> |__(?= )|(?<=\n)- |[-•] (?=[^\d\s])|```[a-z]*\n)*+")
_BLOCKS = {"$$": "$$", "\\[": "\\]"}
_BRACE = pattern(r"\\.|[{}]")
_GROUP = pattern(r"\{((?:[^{},:]|\{[^{}]*\})++)\}")
_BOX_START = pattern(r" *(?:(\{)|([^\s${}]*))")


class Statement(NamedTuple):
    """Where a stated answer lies. The span is empty when the text stops before giving it.

    The forms, by example: label `Answer:`, box `\\boxed{}`, prose `the answer is`, verdict `Score:`,
    score `I give it 3/5`, aside `Result:`.
    """

    form: Form
    start: int
    end: int


def is_grading(text: str) -> bool:
    return _GRADING.search(text) is not None


def statements(text: str) -> Iterator[Statement]:
    """The writer's own statements, last first: not what it supposes, quotes or comments on."""
    lower = text.replace("İ", "I").lower()
    for marker in islice(_markers(lower), MOST_MARKERS):
        before = lower[max(marker.start() - 40, 0) : marker.start()].rpartition("\n")[2]
        form: Form = marker.lastgroup  # type: ignore[assignment]
        if form == "box":
            yield Statement(form, *_box(text, marker.end()))
        elif _is_own(lower, marker, before):
            yield Statement(form, *_value(text, lower, marker.end()))


def _markers(lower: str) -> Iterator[re.Match[str]]:
    """Last first. The answer is usually near the end, so the rest is searched only on demand."""
    tail = max(len(lower) - _TAIL, 0)
    yield from reversed(list(_MARKER.finditer(lower, tail)))
    if tail:
        earlier = takewhile(lambda marker: marker.start() < tail, _MARKER.finditer(lower))
        yield from reversed(deque(earlier, MOST_MARKERS))


def _is_own(lower: str, marker: re.Match[str], before: str) -> bool:
    if marker.lastgroup in ("verdict", "score"):
        return "confidence" not in before[-14:] and "置信" not in before[-4:]
    if _SUPPOSED.search(before) or (_REFERENCE.search(before) and is_grading(lower)):
        return False
    if marker["prose"]:
        if "would be" in marker[0] and _CONDITION.search(lower, max(marker.start() - 120, 0), marker.start()):
            return False
        return not _COMMENT.match(lower, marker.end())
    if marker["aside"] and before.endswith((". the ", ". in ")):
        return False
    is_heading = marker[0].rstrip(" *_") in ("answer", "answers", "ans", "答案")
    return not is_heading or _HEADING.fullmatch(before) is not None


def _value(text: str, lower: str, start: int) -> Span:
    """The rest of the line, or else the next line or displayed formula."""
    if lead_in := _LEAD_IN.match(text, start):
        start = lead_in.end()
    closer = _BLOCKS.get(text[start : start + 2])
    if closer and (end := text.find(closer, start + 2)) > 0:
        return start + 2, end
    end = text.find("\n", start)
    end = len(text) if end < 0 else end
    tag = lower.find("</answer>", start, end)
    return start, end if tag < 0 else tag


def _box(text: str, start: int) -> Span:
    opening = _BOX_START.match(text, start)
    assert opening
    if not opening[1]:
        return opening.span(2)
    depth = 1
    for brace in _BRACE.finditer(text, opening.end()):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if not depth:
            doubled = _GROUP.fullmatch(text, opening.end(), brace.start())
            return doubled.span(1) if doubled else (opening.end(), brace.start())
    return start, start
