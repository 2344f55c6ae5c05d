"""Free-text answers."""

import unicodedata

from earlyvote.voting.reading.patterns import pattern
from earlyvote.voting.reading.prose import HAN, bare
from earlyvote.voting.reading.values import Value

_STYLED = pattern(r"\\(?:text(?:bf|it|rm)?|math(?:rm|bf))\{([^{}]*)\}")
_FILLER = pattern(
    r"^(?:(?:I (?:think|believe) )?[Ii]t(?:'s| is) |(?:[Pp]robably|[Dd]efinitely|[Cc]learly) )(?=\S)"
)
_ARTICLE = pattern(r"^(?:the|an|a(?! (?:major|minor|flat|sharp|positive|negative|\W))) (?=\S)")
_NOISE = pattern(
    rf"(?<=[a-z])!+$|[\"`]|\*\*|,(?= [^\d])|(?<=\b[a-z])\.(?: (?=[a-z]\.)|(?!\w\w|\d))|(?<=[a-z])\.(?= )"
    rf"|(?<=\d) (?=[ap]\.?m\b|: ?\d)|(?<=\d :) |(?<={HAN}) | (?={HAN})"
)
_HYPHEN = pattern(r"(?<=[a-z]{2})-(?=[a-z]{2})")
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name: n for n, month in enumerate(_MONTHS.split(), 1) for name in (month, month[:3])}
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_DATES = [
    pattern(source)
    for source in (
        rf"{_DAY} (?:of )?(?P<month>[a-z]+),? (?P<year>\d{{4}})",
        rf"(?P<month>[a-z]+) {_DAY},? (?P<year>\d{{4}})",
        r"(?P<year>\d{4})[-/年](?P<month>\d\d?)[-/月](?P<day>\d\d?)[日号]?",
    )
]


def folded(text: str) -> str:
    """The text without its differences of case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def unstyled(clause: str) -> str:
    return bare(_STYLED.sub(r"\1", clause).replace("\\ ", " ")) if "\\" in clause else clause


def read_text(clause: str) -> Value | None:
    shown = unicodedata.normalize("NFC", bare(_FILLER.sub("", unstyled(clause))))
    key = _HYPHEN.sub(" ", _ARTICLE.sub("", _NOISE.sub("", folded(shown)))).strip()
    return Value(_iso_date(key) or key, shown) if key else None


def _iso_date(key: str) -> str | None:
    for layout in _DATES:
        if date := layout.fullmatch(key):
            month = int(date["month"]) if date["month"].isdigit() else _MONTH_NUMBERS.get(date["month"])
            return f"{date['year']}-{month:02}-{int(date['day']):02}" if month else None
    return None
