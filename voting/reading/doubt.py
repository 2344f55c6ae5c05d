"""The ways a text gives no answer: refusing, hedging, leaving a blank, stopping short, taking it back."""

import re

from earlyvote.voting.reading.patterns import pattern
from earlyvote.voting.reading.prose import bare, before_remark
from earlyvote.voting.reading.values import Parse, Value

_REFUSAL = pattern(
    r"\b(?:(?:i|we)(?:'m| am| are| was)? (?:\w+ )?(?:can ?not|can't|couldn't|could not|won't|will not|unable|"
    r"not able|not sure|unsure|not certain|sorry|afraid|apologi[sz]e|refuse|decline|give up|"
    r"(?:do not|don't) (?:know|have)|need more)|as an ai|as a language model|no (?:way (?:of|to)|idea|clue)|"
    r"(?:not enough|insufficient|(?:without|need|needs|provide) (?:more|further|additional)) "
    r"(?:info\w*|data|context|details?)|(?:can ?not|can't|impossible to|unable to|not possible to|hard to) "
    r"(?:be )?(?:determin|answer|tell|say|decid|know|help|assist|solve)\w*"
    r"|it depends|i can (?:help|assist) with|can be determined"
    r"|(?:question|problem) is (?:ambiguous|unclear))\b"
    r"|^(?:sorry|unfortunately|apologies|not sure|(?:do not|don't) know|(?:could|can) you|please)\b"
    r"|抱歉|对不起|(?:无法|不能|难以|没法|无从)(?:确定|回答|判断|判定|提供|计算|得出|给出|解答|帮|协助|得知|求)"
    r"|不知道|不确定|不清楚|(?:信息|条件)不足|作为(?:一个)?(?:ai|人工智能)",
    re.I,
)
_BLANK = pattern(
    r"[\s.…?_*\-:\[\]<>$]*|[(\[][^)\]]*|between \d.*|\\text\{(?:final )?answer\}|\\[lc]?dots"
    r"|<[a-z_ ]{4,40}>|\$(?:letter|answer|number)"
    r"|n/a|tbd|todo|unknown|unclear|uncertain|unsure|undetermined|未知|待定|略|let(?:'s| me) \w+ .*"
    r"|[\[({]?(?:(?:your|the|final|insert|no) ){0,3}answer(?: here| given| found)?[\])}]?"
    r"|[\[{](?:number|value|letter|label|result)[\]}]",
    re.I,
)
_DANGLING = pattern(
    r"(?:\b(?:the|either|equals|approximately)| (?:an|and|or|of|then|because|which|is|are|but|about|to)"
    r"|\b(?:is|of|to|be|in|with) a|[=^\\({:]|\d/| [-+×/]|因为|所以|然后再?|等于)$"
)
_ALTERNATIVE = pattern(
    r"[,;]? \(?(?:or|and/or)\b,?|\. Or\b|[,;] (?:maybe|perhaps|possibly|alternatively)\b"
    r"|[,;]? (?:(?:but|though|although) )?(?:it )?(?:could|might|may) (?:also |well )?be\b"
    r"|[,;]? otherwise(?= \S+$)|[,(]?(?:或者是?|或许是?|或是?|还是|也可能是|也许是)"
)
_HEDGE_WORDS = pattern(r"^\s*(?:(?:either|maybe|perhaps|possibly|it's|it is) |可能是){1,3}", re.I)
SECOND_THOUGHT = pattern(r"\s*(?:or\b|或者|也可能)", re.I)
RETRACTION = pattern(
    r"\b(?:wait|but|no|hmm|actually|oops|hold on)\W{1,3}(?:no\W{1,3})?(?:that|this)(?:'s| is| was) "
    r"(?:wrong|incorrect|not right|not correct|a mistake)|\bI made (?:a mistake|an error)"
    r"|\bscratch that|\bactually,? I(?:'m| am) not sure"
    r"|我算错了|等等,不对|(?:^|(?<=[.!] ))(?:wait|hold on)\b[^.\n]{0,200}\w\Z",
    re.I | re.M,
)


def refuses(text: str) -> bool:
    return _REFUSAL.search(text.strip()) is not None


def is_empty(clause: str) -> bool:
    """Whether a clause is a blank, a refusal or a fragment."""
    return bool(_BLANK.fullmatch(clause) or _DANGLING.search(clause, max(len(clause) - 16, 0))) or refuses(
        clause[:300]
    )


def unhedged(sentence: str, parse: Parse) -> Value | None:
    """Parse the sentence's main clause. `12 or 15` is no answer, while `3/8, or 0.375` is one."""
    clause = before_remark(sentence)
    hedge = _ALTERNATIVE.search(sentence)
    if not hedge or (hedge.start() > len(clause) and hedge[0].strip(", ") in ("or", "或")):
        return parse(clause)
    sides = sentence[: hedge.start()], sentence[hedge.end() :].removesuffix(")" if "(" in hedge[0] else "")
    first, second = (before_remark(bare(_HEDGE_WORDS.sub("", side))) for side in sides)
    if second in ("so", "thereabouts"):
        return parse(first)
    one, other = parse(first), parse(second)
    if one and other and one.key == other.key:
        return one
    is_phrase = second.startswith("not to ") or second in ("more", "less", "fewer")
    return parse(clause) if is_phrase else None


def hedges(sentence: str) -> bool:
    return _ALTERNATIVE.search(sentence) is not None
