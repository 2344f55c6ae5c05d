"""Parsing one expression, in LaTeX or plain notation. What it does not know raises ValueError."""

import math
import re
from fractions import Fraction

from earlyvote.voting.reading.algebra import (
    HALF,
    Sum,
    add,
    atom,
    constant,
    multiply,
    negate,
    power,
    rational,
    spell,
)
from earlyvote.voting.reading.patterns import pattern

DEEPEST = 20
MOST_TOKENS = 160

_FUNCTIONS = "arcsin|arccos|arctan|sinh|cosh|tanh|sin|cos|tan|cot|sec|csc|ln|log|exp"
_NAMES = "pi|infty|alpha|beta|gamma|delta|theta|lambda|mu|sigma|phi|psi|omega|rho|tau|epsilon"
_TOKEN = pattern(rf"\\(?:frac|sqrt|binom|{_FUNCTIONS}|{_NAMES})|\d+(?:\.\d+)?|\.\d+|\S", re.A)
_NAME = pattern(rf"[a-zA-Z]|\\(?:{_NAMES})")
_FUNCTION = pattern(rf"\\(?:{_FUNCTIONS})")
_WORD = pattern(r"[a-zA-Z]{4}|[a-zA-Z]{2} [a-zA-Z]{2}")
_MIXED = pattern(r"(?<![\d.^_])(\d+) ?(\\frac\{(\d+)\}\{(\d+)\})")
_CLOSERS = {"(": ")", "{": "}", "[": "]"}
_ENDS_PRODUCT = {"", "+", "-", ")", "}", "]"}


def evaluate(source: str) -> Sum:
    if _WORD.search(re.sub(rf"\\(?:frac|sqrt|binom|{_FUNCTIONS}|{_NAMES})", "#", source)):
        raise ValueError("words are not products of letters")
    parser = _Parser(_MIXED.sub(_mixed_number, source))
    value = parser.sum()
    parser.expect("")
    return value


def _mixed_number(found: re.Match[str]) -> str:
    return f"({found[1]}+{found[2]})" if int(found[3]) < int(found[4]) else found[0]


def _divide(top: Sum, bottom: Sum) -> Sum:
    return multiply(top, power(bottom, constant(-1)))


class _Parser:
    def __init__(self, source: str) -> None:
        self.tokens: list[str] = _TOKEN.findall(source)[::-1]
        self.depth = 0
        if len(self.tokens) > MOST_TOKENS:
            raise ValueError("too long")

    @property
    def next(self) -> str:
        return self.tokens[-1] if self.tokens else ""

    def take(self) -> str:
        return self.tokens.pop() if self.tokens else ""

    def skip(self, token: str) -> bool:
        return self.next == token and bool(self.take())

    def expect(self, token: str) -> None:
        if self.take() != token:
            raise ValueError(f"expected {token}")

    def sum(self) -> Sum:
        total = self.product()
        while self.next in ("+", "-"):
            total = add(total, self.product())
        return total

    def product(self) -> Sum:
        value = self.signed()
        while self.next not in _ENDS_PRODUCT:
            if self.skip("/"):
                value = _divide(value, self.signed())
            elif self.skip("*"):
                value = multiply(value, self.signed())
            elif self.next[-1].isdigit():
                raise ValueError("a number cannot follow without an operator")
            else:
                value = multiply(value, self.factor())
        return value

    def signed(self) -> Sum:
        self.skip("+")
        return negate(self.factor()) if self.skip("-") else self.factor()

    def factor(self) -> Sum:
        self.depth += 1
        if self.depth > DEEPEST:
            raise ValueError("too deep")
        value = self.primary()
        if self.skip("_"):
            value = atom(f"{spell(value)}_({spell(self.primary())})")
        if self.skip("!"):
            value = self.factorial(value)
        if self.skip("^"):
            value = power(value, self.signed())
        self.depth -= 1
        return value

    def factorial(self, value: Sum) -> Sum:
        number = rational(value)
        if number is not None and number.denominator == 1 and 0 <= number <= 100:
            return constant(math.factorial(number.numerator))
        return atom(f"({spell(value)})!")

    def primary(self) -> Sum:
        token = self.take()
        if token in _CLOSERS:
            value = self.sum()
            self.expect(_CLOSERS[token])
            return value
        if token == r"\frac":
            return _divide(self.argument(), self.argument())
        if token == r"\binom":
            n, k = self.argument(), self.argument()
            return _divide(self.factorial(n), multiply(self.factorial(k), self.factorial(add(n, negate(k)))))
        if token == r"\sqrt":
            exponent = _divide(constant(1), self.primary()) if self.next == "[" else constant(HALF)
            return power(self.primary(), exponent)
        if _FUNCTION.fullmatch(token):
            return self.call(token[1:])
        if _NAME.fullmatch(token):
            return atom({r"\pi": "π", r"\infty": "∞"}.get(token, token))
        return constant(Fraction(token))

    def argument(self) -> Sum:
        """One argument of a command: in `\\frac12` each digit is one."""
        if len(self.next) > 1 and self.next.isdigit():
            digits = self.take()
            self.tokens += digits[1:], digits[0]
        return self.primary()

    def call(self, name: str) -> Sum:
        if self.skip("_"):
            name += f"_({spell(self.argument())})"
        exponent = self.argument() if self.skip("^") else constant(1)
        bracketed = self.next == "("
        argument = self.primary() if bracketed else self.factor()
        while not bracketed and _NAME.fullmatch(self.next):
            argument = multiply(argument, self.factor())
        if rational(exponent) == -1:
            return atom(f"inverse {name}({spell(argument)})")
        return (
            power(atom("e"), argument)
            if name == "exp"
            else power(atom(f"{name}({spell(argument)})"), exponent)
        )
