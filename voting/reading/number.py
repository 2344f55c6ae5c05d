"""Numbers, with whatever currency, unit or working surrounds them."""

import re
from fractions import Fraction

from earlyvote.voting.reading.latex import simplified
from earlyvote.voting.reading.numerals import SCALES, SPELLED, from_digits, from_words, spelling
from earlyvote.voting.reading.patterns import pattern
from earlyvote.voting.reading.prose import HAN
from earlyvote.voting.reading.values import LONGEST_VALUE, Value

_DIGITS = (
    r"(?:[1-9]\d{0,2}(?:,\d{3})++(?!\d)|[1-9]\d?(?:,\d\d){1,3},\d{3}(?!\d)"
    r"|[1-9]\d{0,2}(?: \d{3})++(?![\d/])|\d++)(?:\.\d++)?|\.\d++"
)
_NUMBER = (
    r"(?P<sign>(?<![\w)])[-+] ?|负|(?i:minus |negative ))?(?:[€£¥￥₹] ?(?P<late_sign>-)?)?(?:"
    r"(?:(?P<whole>\d++)(?: and | ?(?=\\frac)| ))??"
    r"(?:(?P<top>-?\d++(?:\.\d++)?) ?/ ?(?P<bottom>\d++(?:\.\d++)?)"
    r"|\\frac ?(?P<tex_top>\{ ?-?\d++ ?\}|\d) ?(?P<tex_bottom>\{ ?\d++ ?\}|\d))"
    rf"|(?P<digits>{_DIGITS})(?:(?:[eE]| ?[*x] ?10 ?\^ ?[{{(]?)(?P<exponent>[-+]?\d++)[}})]?)?"
    rf"|(?P<words>{SPELLED}))"
    rf"(?: ?(?P<scale>(?i:{'|'.join(sorted(SCALES, key=len, reverse=True))}))(?![a-z米克瓦卡]))?"
)
_ABOUT = (
    r"(?:(?i:about|approximately|approx\.?|around|roughly|exactly|nearly|probably|definitely|just|only|"
    r"(?:I think )?it(?:'s| is)|a total of|equal to) |(?:US|USD|EUR|GBP|RMB|Rs\.?) ?|≈ ?|大?约为?|一?共有?)?"
)
# Words after a number that change what it says, so that it no longer votes as the number alone.
_NOT_UNITS = (
    r"(?:[ap]\.?m|pi|and|or|to|plus|minus|times (?=\w)|squared|cubed|factorial|root|over|halves|thirds|"
    r"quarters|fifths|january|february|march|april|may|june|july|august|september|october|november|december|"
    r"north|south|east|west|above|below|before|after|increase|decrease|higher|lower|loss|"
    r"bce?|ago|earlier|later|early|late|up|down|(?:counter|anti)?clockwise|noon|midnight|tenths|hundredths|"
    r"hundreds|thousands|millions|billions|mil|mn|fewer|less|street|avenue|road)\b"
)
_SYMBOL = (
    r"(?:[kcmnμµ]m|[km]g|m[lLs]|mph|[kMG]?Hz|[kMG]?eV|k[WJN]h?|[kMG]?Pa|[KMGT]B|"
    r"lbs?|oz|ft|min|sec|hrs?|Ω|N\*?m)"
)
_UNIT_NAME = (
    r"(?:(?i:dollar|euro|cent|hour|minute|second|day|meter|metre|mile|degree|unit)s?|USD|EUR|GBP|RMB|"
    rf"[mgshlLCKNJWVA]|(?!{_NOT_UNITS})[a-z]{{2,}}\.?)"
)
_POWER = r"(?: ?\^ ?\{?-?\d\}?|(?<=m)[23])?"
_UNIT = (
    rf"(?: ?(?P<percent>%)(?: of [a-z ]+)?| ?° ?[CF]?| ?[€£¥]|st|nd|rd|th|/[a-z]{{3,}}"
    rf"| ?(?![月点时多余成折])(?!{HAN}{{0,3}}(?:[半前后]|以[上下])){HAN}{{1,5}}(?:/{HAN}{{1,3}})?"
    rf"|(?: ?{_SYMBOL}| ?[a-z]{{1,2}}(?=/[sh])|(?<=[\d.]\d)[mgL]| {_UNIT_NAME}){_POWER}"
    rf"(?: ?/ ?[a-zA-Z]+{_POWER})?(?: (?!{_NOT_UNITS})[a-zA-Z]+){{0,3}})?"
)
_QUANTITY = pattern(rf"{_ABOUT}{_NUMBER}(?P<unit>{_UNIT})(?: \([^()]*\)|\((?=[^()]*{HAN})[^()]*\))?!?")
_ANY_NUMBER = pattern(rf"(?<![\da-zA-Z._^{{]){_NUMBER}(?P<percent> ?%)?")
_SCORE = pattern(
    r"(\d+(?:\.\d+)?)(?: ?分? ?/ ?\d+(?:\.\d+)? ?(?:分|points?|pts|marks?|stars?)"
    r"|(?: points?| marks?| stars?)? out of \d+(?: \w+)?|分[,(] ?(?:满分|共) ?\d+ ?分?\)?)"
)
_OUT_OF = pattern(r"(?:\[\[)?(\d+(?:\.\d+)?)(?: ?/ ?\d+(?![\d/])|\]\])")
_CURRENCY_OR_CODE = pattern(r"[€£¥￥₹]|\\\$|^-?\$[^$]*$|^(?:US|EUR|GBP|RMB|Rs)|^0\d+$|^\d+\.[1-9]0$")
_JOINED = pattern(r"\s*(?:[-+*/^:,.~、到至和]|(?:and|to)\b|[a-z]+ (?:and )?$|[^\x00-\x7f]{1,2}$)")
_UNUSABLE = pattern(
    r"\\|\d[!_^]|\.\d+\.\d|\b(?:not|between|than|least|most|neither)\b|不是|[<>≤≥]|\d ?[-+*/]$"
)


def read_quantity(clause: str, as_written: bool = False) -> Value | None:
    """A clause that is one number and its unit, and nothing else.

    `as_written` shows what the vote drops and a person may need: `5 km`, `€5`, `007`, version `3.10`.
    """
    if len(clause) > LONGEST_VALUE:
        return None
    if clause.isascii() and clause.isdigit():
        digits = clause.lstrip("0") or "0"
        return Value(digits, clause if as_written else digits)
    source = simplified(clause)
    if score := _SCORE.fullmatch(source):
        source = score[1]
    found = _QUANTITY.fullmatch(source)
    if not found or (found["words"] and _is_name(found)) or (source.endswith("!") and not found["unit"]):
        return None
    value = _value(found)
    if (
        value
        and as_written
        and ((found["unit"] and not found["percent"]) or _CURRENCY_OR_CODE.search(clause))
    ):
        return Value(
            value.key, "$" * ("\\$" in clause) + source if "\\" in clause else clause.replace("**", "")
        )
    return value


def _is_name(found: re.Match[str]) -> bool:
    """三亚 and `one flew over` start with a numeral but count nothing."""
    unit = found["unit"]
    if unit.isascii():
        return len(unit.split()) > 1
    return unit[0] not in "个只元人天岁次本米分年种条名倍度件张块辆棵页小厘千公"


def read_embedded(clause: str) -> Value | None:
    """The number that a clause gives among other words: its only one, or the one it opens with."""
    source = simplified(clause[:LONGEST_VALUE])
    if len(clause) > LONGEST_VALUE or _UNUSABLE.search(source.replace("\\frac", "")):
        return None
    numbers = [found for found in _ANY_NUMBER.finditer(source) if not found["words"]]
    if len(numbers) == 1:
        return _value(numbers[0])
    if (
        numbers
        and not numbers[0].start()
        and not _JOINED.match(source[numbers[0].end() : numbers[1].start()] or ",")
    ):
        return _value(numbers[0])
    return None


def points_earned(sentence: str) -> str:
    """After `Score:`, 3/5 is three points, not three fifths."""
    found = _OUT_OF.match(sentence.replace("*", ""))
    return found[1] if found else sentence


def _value(found: re.Match[str]) -> Value | None:
    top, bottom = (found[part] or (found[f"tex_{part}"] or "").strip("{ }") for part in ("top", "bottom"))
    if top:
        number = _fraction(found["whole"] or "0", top, bottom)
    elif found["words"]:
        number = from_words(found["words"])
    else:
        number = from_digits(f"{found['digits'].replace(',', '').replace(' ', '')}e{found['exponent'] or 0}")
    if number is None:
        return None
    negative = bool(found["late_sign"]) or (found["sign"] or "+").strip() != "+"
    scale = SCALES.get((found["scale"] or "").lower(), 1)
    key = shown = spelling(number * (-scale if negative else scale))
    if top and scale == 1:
        shown = "-" * negative + f"{found['whole'] or ''} {top}/{bottom}".lstrip()
    return Value(key, shown + "%" * bool(found["percent"]))


def _fraction(*digits: str) -> Fraction | None:
    whole, top, bottom = map(from_digits, digits)
    if whole is None or top is None or not bottom or (whole and not 0 < top < bottom):
        return None
    return whole + top / bottom
