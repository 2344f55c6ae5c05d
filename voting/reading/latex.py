"""Removing what in LaTeX and Unicode maths changes only the look."""

import re

from earlyvote.voting.reading.patterns import pattern

_SYMBOLS = str.maketrans(
    {
        "π": r"\pi ",
        "∞": r"\infty ",
        "∪": r"\cup ",
        "±": r"\pm ",
        "∅": r"\{\}",
        "∈": r"\in ",
        "θ": r"\theta ",
        "α": r"\alpha ",
        "β": r"\beta ",
        "λ": r"\lambda ",
        "∛": r"\sqrt[3]",
        "ℝ": r"\mathbb{R}",
        "⟨": "(",
        "⟩": ")",
        "×": "*",
        "·": "*",
        "⋅": "*",
        "÷": "/",
        "\n": " ",
        "½": " 1/2",
        "¼": " 1/4",
        "¾": " 3/4",
        "⅓": " 1/3",
        "⅔": " 2/3",
        "⅛": " 1/8",
    }
)
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_RAISED = pattern("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+")
_MATRIX = pattern(r"\\begin\{([pb]matrix)\}(.*?)\\end\{\1\}")
_REPEATING = pattern(r"(?<!\d)(\d{0,20})\.(\d{0,20})\\overline\{(\d{1,20})\}")
_REWRITES = [
    (pattern(source), replacement)
    for source, replacement in (
        (r"\\(?:left|right|[bB]igg?[lr]?)(?![a-z])\.?|\\(?:display|text)style|\\[()\[\]]|\\?\$|\\!", ""),
        (r"\{,\}|(?<=\d)\\,(?=\d{3}(?!\d))", ","),
        (r"\\[,;: ]|\\q?quad|~", " "),
        (r"\\[dtc]frac", r"\\frac"),
        (r"\^ ?(?:\{ ?\\circ ?\}|\\circ)|\\degree", "°"),
        (r"\\(?:text(?:bf|it|rm)?|math(?:rm|bf|it)|mbox|operatorname|boxed) ?\{([^{}]*)\}", r" \1 "),
        (r"\\(?:cdot(?!s)|times)", "*"),
        (r"\\div", "/"),
        (r"\\mid(?![a-z])", "|"),
        (r"^([^{}]+)\\over(?![a-z])([^{}]+)$", r"(\1)/(\2)"),
        (r"\\langle", "("),
        (r"\\rangle", ")"),
        (r"(?<![\\a-z])inf(?:inity)?\b", r"\\infty"),
        (r"\\%", "%"),
        (r"\\approx", "≈"),
        (r"\\le(?:q(?:slant)?)?(?!ft)|<=", "≤"),
        (r"\\ge(?:q(?:slant)?)?|>=", "≥"),
        (r"\\neq?(?!g)", "≠"),
        (r"\\(?:emptyset|varnothing)", r"\\{\\}"),
        (r"√ ?([\d.]+)", r"\\sqrt{\1}"),
        (r"√|(?<![\\a-z])sqrt", r"\\sqrt"),
        (r"(?<![\\a-zA-Z])(pi|sin|cos|tan|cot|sec|csc|ln|log|exp)(?![a-z])", r"\\\1"),
        (r"(?<=[a-zA-Z\d)])\*\*(?=[\d(-])", "^"),
        (r"\*\*|`", ""),
        (r"  +", " "),
    )
]
_NEEDS_REWRITING = pattern(r"[\\${~*`<>√]|sqrt|inf|pi|sin|cos|tan|cot|sec|csc|ln|log|exp|  ")


def simplified(source: str) -> str:
    if not source.isascii() or "\n" in source:
        source = _RAISED.sub(
            lambda run: f"^{{{run[0].translate(_SUPERSCRIPTS)}}}", source.translate(_SYMBOLS)
        )
    if _NEEDS_REWRITING.search(source):
        source = _MATRIX.sub(_as_tuple, source)
        for styled, replacement in _REWRITES:
            source = styled.sub(replacement, source)
    return _REPEATING.sub(_as_fraction, source).strip().rstrip(". ")


def _as_tuple(matrix: re.Match[str]) -> str:
    rows = [row for row in matrix[2].split("\\\\") if row.strip()]
    return "(" + ",".join(f"({row.replace('&', ',')})" if "&" in row else row for row in rows) + ")"


def _as_fraction(decimal: re.Match[str]) -> str:
    whole, fixed, cycle = decimal.groups()
    top = int(whole + fixed + cycle) - int(whole + fixed or 0)
    return f"\\frac{{{top}}}{{{'9' * len(cycle)}{'0' * len(fixed)}}}"
