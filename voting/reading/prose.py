"""Cutting prose into the parts that are read. Every change here keeps offsets into the original."""

import re
from collections.abc import Iterator

from earlyvote.voting.reading.patterns import pattern

Span = tuple[int, int]
HAN = r"[\u3400-\u9fff]"

_PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "−–‐‑‘’“”\u3000\xa0\u202f\u2009\t\r⁄\u200b\ufeff", "----''\"\"      /  "
)
_FANCY = pattern(f"[{''.join(map(chr, _PLAIN))}]")
_THOUGHT = "(?:think|thinking|thought|reasoning|scratchpad|analysis|reflection|seed:think)"
_TAG = pattern(
    rf"<(?:(?P<close>/{_THOUGHT}>|\|channel\|>final<\|message\|>|\|end_of_thought\|>)"
    rf"|{_THOUGHT}>|\|channel\|>analysis|\|begin_of_thought\|>)",
    re.I,
)
_STOP = pattern(r"[.!?][*_\"']{0,3}(?= |$)|[。\n]|(?<=[^\x00-\x7f])[!?]", re.M)
_ABBREVIATION = pattern(
    r"(?:(?<![\w'/°])[A-Z]|\b(?:St|Mt|Dr|Mrs?|Ms|Prof|Jr|Sr|Rs|vs?|ca?|approx|sq|i\.e|e\.g|[Nn]o(?=\. \d)))\."
)
_OPENER = pattern(r" +(?:The|This|That|It|Its|An?|I|We|He|She|They|Option|Or|But|So|Wait|Let)[ ,']")
_REMARK = pattern(
    r"[,;] ?(?:which|because|since|as|so|and (?:I|it|this|that)|but|not|though|although|given|with|where|"
    r"including|located|situated|see|i\.e|that is|I|it|the)\b"
    r"| (?:because|since|as (?:shown|required|expected)|and I(?= ))\b"
    r"|—| - (?=[a-z]{2,} )| [✅✓✔]| \((?:that is|i\.e|approx|about|round|see|not|\w+,? \w+ \w)"
    rf"|[,;] ?(?={HAN}{{4}}|因为|即|不是)|\((?={HAN}{{4}}|即)"
)
_PREAMBLE = pattern(
    r"(?:(?:In|On|For|From|After|Based|According|Given|When|While|Although|Since|If|To sum) [^,]{1,80}"
    r"|Overall|However|Therefore|Thus|So|Ultimately|总之|综上(?:所述)?|根据[^,]{1,30}|因此|所以)"
    r",(?! which| because)"
)
_END_TOKENS = ("<|im_end|>", "<|eot_id|>", "<|endoftext|>", "<|end|>", "<|return|>", "<end_of_turn>", "</s>")
_PAIRS = {
    "$": "$",
    '"': '"',
    "'": "'",
    "_": "_",
    "「": "」",
    "《": "》",
    "【": "】",
    "\\(": "\\)",
    "\\[": "\\]",
}
_OPENERS = tuple(_PAIRS)


def plain(text: str) -> str:
    """Full-width and typographic characters as their ASCII counterparts."""
    if text.isascii():
        return text.replace("\t", " ").replace("\r", " ")
    return _FANCY.sub(lambda found: chr(_PLAIN[ord(found[0])]), text)


def without_reasoning(text: str) -> str | None:
    """The text with its reasoning blocks blanked, or None when it was cut off inside one."""
    if "<" not in text:
        return text
    if text.rstrip().endswith(_END_TOKENS):
        text = text[: text.rindex("<")]
    kept: list[str] = []
    done = 0
    opened: int | None = None
    for tag in _TAG.finditer(text):
        if not tag["close"]:
            opened = tag.start() if opened is None else opened
            continue
        # Chat templates often put the opening tag in the prompt, so a lone closer ends all before it.
        if opened is None:
            kept, done, opened = [], 0, 0
        kept += text[done:opened], "\n" * (tag.end() - opened)
        done, opened = tag.end(), None
    return None if opened is not None else "".join([*kept, text[done:]])


def sentences(text: str, start: int, end: int) -> Iterator[Span]:
    """Each sentence, with its closing mark."""
    for stop in _STOP.finditer(text, start, end):
        if not _is_abbreviation(text, stop.start()):
            if text[start : stop.end()].strip():
                yield start, stop.end()
            start = stop.end()
    if text[start:end].strip():
        yield start, end


def _is_abbreviation(text: str, stop: int) -> bool:
    if text[stop] != "." or _OPENER.match(text, stop + 1):
        return False
    return any(found.end() == stop + 1 for found in _ABBREVIATION.finditer(text, max(stop - 6, 0), stop + 3))


def trimmed(text: str, start: int, end: int) -> Span:
    """The span without the emphasis, quotes, maths delimiters and full stop around it."""
    for _ in range(6):
        part = text[start:end].lstrip(" \n*`")
        start = end - len(part)
        part = part.rstrip(" \n*`.。,;")
        if part.endswith(".)") and "(" not in part:
            part = part[:-2]
        elif len(part) == 1 and part.isalpha() and _is_starred(text, start):
            part += "*"
        end = start + len(part)
        if not part.startswith(_OPENERS):
            break
        opener = part[:2] if part[0] == "\\" else part[0]
        width = len(opener)
        if len(part) <= 2 * width or not part.endswith(_PAIRS[opener]):
            break
        if opener in part[width:-width].strip(opener):
            break
        start, end = start + width, end - width
    return start, end


def _is_starred(text: str, letter: int) -> bool:
    """Whether the star in `A*` belongs to the letter, since it closes no emphasis."""
    before = text[max(letter - 80, 0) : letter].rpartition("\n")[2]
    return text[letter + 1 : letter + 3].rstrip(" .\n") == "*" and before.count("*") % 2 == 0


def bare(text: str) -> str:
    start, end = trimmed(text, 0, len(text))
    return text[start:end]


def before_remark(sentence: str) -> str:
    """`15, because ...` and `15 (that is, ...)` without the remark."""
    preamble = _PREAMBLE.match(sentence)
    remark = _REMARK.search(sentence, preamble.end() if preamble else 1)
    return bare(sentence[: remark.start()]) if remark else sentence
