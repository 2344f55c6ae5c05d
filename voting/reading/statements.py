"""Finding the places where a completion says `this is my answer`."""

import re
from collections import deque
from collections.abc import Iterator
from typing import Literal, NamedTuple

from earlyvote.voting.reading.prose import Span

Form = Literal["label", "box", "prose", "verdict", "aside"]
MOST_MARKERS = 24

_IS = (
    r"(?:is|was|are|would be|should be|must be|will be|seems to be|appears to be|remains|becomes)\b"
    r"(?: (?:therefore|thus|then|actually|indeed|still|simply|clearly)\b)?[ *]{0,3}:?"
)
_COLON = r"[ *_]{0,4}(?:\([^()\n]{1,30}\)[ *]{0,3})?(?::|=| - |—)"
_MARKER = re.compile(
    r"(?=[abcefgilmnorstvw\\<#答结故应所因选得评分判最类标])(?:"
    r"(?P<box>\\(?:boxed|fbox|framebox)(?![a-z]))"
    rf"|(?P<label><answer>|\b(?:answers?|ans)(?:{_COLON}|[ *_]{{0,4}}$)|^#### (?=[-$]?\d[\d,.]* *$)"
    r"|答案?[ *]{0,3}(?::|】)|答案[ *]{0,3}$)"
    rf"|(?P<prose>\banswers?(?: to (?:the|this|your) \w+| here)?[ *]{{1,3}}{_IS}"
    rf"|\b(?:correct|best|right|final) (?:option|choice|value|result|label|category|letter)(?: {_IS}|{_COLON})"
    r"|\b(?:i|we)(?:'ll|'d| will| would)? (?:choose|pick|select|go with)(?= \W{0,3}(?:option |[a-z]\b\W*$))"
    r"|\b(?:wait|actually|no|sorry|oops)[,:]? (?:it's|it is|it should be|i mean|make that)(?= \S+\s*\Z)"
    r"|\bcorrection:|(?:答案|正确选项|最终结果)(?:应该|应当|应|就)?(?:是|为|选):?|(?:故|应该?|所以|因此)选择?:?)"
    rf"|(?P<verdict>\b(?:score|verdict|grade|rating|marks?|judge?ment|decision){_COLON}"
    r"|(?:得分|评分|分数|判定|判断|评判)(?:结果)?[ *]{0,3}(?::|为|是(?!否)|(?=\d))|判为?(?=对|错|不?正确)"
    r"|得(?=\d[\d./]{0,8}分(?!钟)))"
    rf"|(?P<aside>\b(?:result|conclusion|label|category|classification|sentiment|output|option|choice){_COLON}"
    r"|(?:结论|结果|类别|分类|标签)[ *]{0,3}(?::|为|是)))",
    re.M,
)
_SUPPOSED = re.compile(
    r"(?:\b(?:if|whether|suppose|supposing|assume|assuming|unless)(?: that)? (?:the|our|my)(?: \w+)?"
    r"|\b(?:student|pupil|candidate|user)(?:'s|s')?(?: final)?|\b(?:their|his|her|wrong|incorrect|tempting)"
    r"|\b(?:confidence|check(?:ing)?|verify(?:ing)?)(?: the| this| our| my)?"
    r"|(?:学生|考生|同学|他|她)(?:给出)?的?(?:最终|作|回)?|如果|假设|若|置信度?)[ *_]*$"
)
_REFERENCE = re.compile(r"(?:\b(?:correct|right|reference|expected|model|actual)|正确的?|参考|标准)[ *]*$")
_GRADING = re.compile(
    r"\b(?:student|pupil|candidate)(?:'s (?:final )?(?:answer|response|solution|work)| (?:answer|wrote|gave|said))"
    r"|\b(?:score|verdict|grade)\**:|(?:学生|考生)(?:给出)?的?(?:答|回答|作答|写)|得分\**:|判[对错为]",
    re.I,
)
_COMMENT = re.compile(
    r"[ *]*(?:(?:(?:mostly|partly|partially|also|fully) )?(?:not(?! true| false)|based|correct|incorrect|wrong|"
    r"right(?= )|consistent|supported|derived|confirmed|verified|reasonable|rounded|given|expressed|obtained|"
    r"found|because|below|as follows|in (?:the|line)|unique|plausible|valid)\b|正确|错误|对的|错的|根据|基于|合理)"
)
_HEADING = re.compile(r"[#*_ \d.]*(?:(?:the )?final |最终)?")
_LEAD_IN = re.compile(r"(?:[\s*:>]|__(?= )|[-•] (?=[^\d\s])|```[a-z]*\n)*+")
_BLOCKS = {"$$": "$$", "\\[": "\\]"}
_BRACE = re.compile(r"\\.|[{}]")
_BOX_START = re.compile(r" *(?:(\{)|([^\s${}]*))")


class Statement(NamedTuple):
    """Where a stated answer lies. The span is empty when the text stops before giving it."""

    form: Form
    start: int
    end: int


def is_grading(text: str) -> bool:
    return _GRADING.search(text) is not None


def statements(text: str) -> Iterator[Statement]:
    """The writer's own statements, last first: not what it supposes, quotes or comments on."""
    lower = text.replace("İ", "I").lower()
    for marker in reversed(deque(_MARKER.finditer(lower), MOST_MARKERS)):
        before = lower[max(marker.start() - 40, 0) : marker.start()].rpartition("\n")[2]
        form: Form = marker.lastgroup  # type: ignore[assignment]
        if form == "box":
            yield Statement(form, *_box(text, marker.end()))
        elif _is_own(lower, marker, before):
            yield Statement(form, *_value(text, lower, marker.end()))


def _is_own(lower: str, marker: re.Match[str], before: str) -> bool:
    if marker.lastgroup == "verdict":
        return "confidence" not in before[-14:] and "置信" not in before[-4:]
    if _SUPPOSED.search(before) or (_REFERENCE.search(before) and is_grading(lower)):
        return False
    if marker["prose"]:
        return not _COMMENT.match(lower, marker.end())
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
            return opening.end(), brace.start()
    return start, start
