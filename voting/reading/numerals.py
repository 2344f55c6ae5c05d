"""Exact numbers: from digits or words, and back to one spelling."""

import re
from decimal import Context, Decimal
from fractions import Fraction

MOST_DIGITS = 1000
SCALES = {
    "hundred": 100,
    "thousand": 10**3,
    "million": 10**6,
    "billion": 10**9,
    "trillion": 10**12,
    "bn": 10**9,
    "lakh": 10**5,
    "crore": 10**7,
    "dozen": 12,
    "百": 100,
    "千": 10**3,
    "万": 10**4,
    "百万": 10**6,
    "千万": 10**7,
    "亿": 10**8,
    "万亿": 10**12,
}
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: n for n, word in enumerate(_SMALL.split())} | {
    word: 10 * n for n, word in enumerate(_TENS.split(), 2)
}
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6, "eighth": 8, "tenth": 10}
_HAN_DIGITS = {digit: n for n, digit in enumerate("零一二三四五六七八九")} | {"两": 2, "〇": 0}
_HAN_PLACES = {"十": 10, "百": 100, "千": 1000}
_WORD = "|".join([*_WORDS, "hundred", "thousand", "million", "billion"])
_HAN = "[零〇一二两三四五六七八九十][零〇一二两三四五六七八九十百千万亿]{0,20}"
SPELLED = (
    rf"(?i:\b(?:{_WORD})\b(?:(?:[ -]|(?<=[dn]) and )(?:{_WORD})\b){{0,12}}"
    rf"(?:[ -](?:{'|'.join(_PARTS)})s?\b)?)"
    rf"|(?:(?:百|{_HAN})分之)?{_HAN}(?:点[零一二三四五六七八九]{{1,12}})?"
)
_EXACT = Context(prec=20 * MOST_DIGITS)


def from_digits(digits: str) -> Fraction | None:
    """`12.5` or `4.2e5`, or None when it is too large to work with."""
    mantissa, _, exponent = digits.lower().partition("e")
    if len(mantissa) > MOST_DIGITS or len(exponent) > 5 or abs(int(exponent or 0)) > MOST_DIGITS:
        return None
    return Fraction(digits)


def from_words(words: str) -> Fraction | None:
    if words.isascii():
        return _from_english(re.split(r"(?: and |[ -])", words.lower()))
    below, _, above = words.rpartition("分之")
    whole, _, decimals = above.partition("点")
    value = _from_chinese(whole) + Fraction(_from_chinese(decimals), 10 ** len(decimals))
    # 百分之五 is 5%, and a percentage votes as its figure.
    divisor = _from_chinese(below) if below not in ("", "百") else 1
    return value / divisor if divisor else None


def _from_english(words: list[str]) -> Fraction | None:
    total = group = 0
    for word in words:
        if word in _WORDS:
            if group % (10 if _WORDS[word] < 10 and group % 100 != 10 else 100):
                return None
            group += _WORDS[word]
        elif word == "hundred":
            group = (group or 1) * 100
        elif word in SCALES:
            total, group = total + (group or 1) * SCALES[word], 0
        elif part := _PARTS.get(word.removesuffix("s")):
            return Fraction(total + group, part) if total + group < part else None
        else:
            return None
    return Fraction(total + group)


def _from_chinese(numeral: str) -> int:
    for scale in "亿万":
        if scale in numeral:
            high, _, low = numeral.rpartition(scale)
            tail = SCALES[scale] // 10 if low in _HAN_DIGITS else 1
            return _from_chinese(high) * SCALES[scale] + _from_chinese(low) * tail
    total = digits = 0
    for char in numeral:
        if char in _HAN_PLACES:
            total, digits = total + (digits or 1) * _HAN_PLACES[char], 0
        else:
            digits = digits * 10 + _HAN_DIGITS[char]
    # 三百五 is 350: a last digit takes the place below the one before it.
    return total + digits * (_HAN_PLACES.get(numeral[-2:-1], 10) // 10)


def spelling(number: Fraction) -> str:
    """A decimal where that is exact, else a fraction in lowest terms."""
    top, bottom = number.as_integer_ratio()
    if bottom == 1:
        return str(Decimal(top))
    if pow(10, bottom.bit_length(), bottom):
        return f"{Decimal(top)}/{Decimal(bottom)}"
    return f"{_EXACT.divide(Decimal(top), Decimal(bottom)):f}"
