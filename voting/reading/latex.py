"""Removing what in LaTeX and Unicode maths changes only the look."""

import re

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
_RAISED = re.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+")
_MATRIX = re.compile(r"\\begin\{([pb]matrix)\}(.*?)\\end\{\1\}")
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\\(?:left|right|[bB]igg?[lr]?)(?![a-z])\.?|\\(?:display|text)style|\\[()\[\]]|\\?\$|\\!", ""),
        (r"\{,\}|(?<=\d)\\,(?=\d{3}(?!\d))", ","),
        (r"\\[,;: ]|\\q?quad|~", " "),
        (r"\\[dtc]frac", r"\\frac"),
        (r"\^ ?(?:\{ ?\\circ ?\}|\\circ)|\\degree", "°"),
        (r"\\(?:text(?:bf|it|rm)?|math(?:rm|bf|it)|mbox|operatorname|boxed) ?\{([^{}]*)\}", r" \1 "),
        (r"\\(?:cdot(?!s)|times)", "*"),
        (r"\\div", "/"),
        (r"\\%", "%"),
        (r"\\approx", "≈"),
        (r"\\le(?:q(?:slant)?)?(?!ft)|<=", "≤"),
        (r"\\ge(?:q(?:slant)?)?|>=", "≥"),
        (r"\\neq?(?!g)", "≠"),
        (r"\\(?:emptyset|varnothing)", r"\\{\\}"),
        (r"√ ?([\d.]+)", r"\\sqrt{\1}"),
        (r"√|(?<![\\a-z])sqrt", r"\\sqrt"),
        (r"(?<![\\a-zA-Z])(pi|sin|cos|tan|cot|sec|csc|ln|log|exp)(?![a-z])", r"\\\1"),
        (r"(?<=[\w)])\*\*(?=[\d(-])", "^"),
        (r"\*\*|`", ""),
        (r"  +", " "),
    )
]
_NEEDS_REWRITING = re.compile(r"[\\${~*`<>√]|sqrt|pi|sin|cos|tan|cot|sec|csc|ln|log|exp|  ")


def simplified(source: str) -> str:
    if not source.isascii() or "\n" in source:
        source = _RAISED.sub(
            lambda run: f"^{{{run[0].translate(_SUPERSCRIPTS)}}}", source.translate(_SYMBOLS)
        )
    if _NEEDS_REWRITING.search(source):
        source = _MATRIX.sub(_as_tuple, source)
        for pattern, replacement in _REWRITES:
            source = pattern.sub(replacement, source)
    return source.strip().rstrip(". ")


def _as_tuple(matrix: re.Match[str]) -> str:
    rows = [row for row in matrix[2].split("\\\\") if row.strip()]
    return "(" + ",".join(f"({row.replace('&', ',')})" if "&" in row else row for row in rows) + ")"
