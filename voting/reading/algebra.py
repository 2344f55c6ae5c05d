"""Exact, bounded arithmetic on sums of terms, so that equal expressions take one form.

A sum maps each product of atoms to its coefficient. An atom is a variable, a prime under a root, or the
spelling of something left unworked, such as a function call. Work past the bounds raises ArithmeticError.
"""

import math
from fractions import Fraction

from earlyvote.voting.reading.numerals import spelling

Product = tuple[tuple[str, Fraction], ...]
Sum = dict[Product, Fraction]

MOST_TERMS = 24
MOST_BITS = 3000
LONGEST_ATOM = 400
ONE = Fraction(1)
HALF = Fraction(1, 2)


def constant(number: Fraction | int) -> Sum:
    return {(): Fraction(number)} if number else {}


def atom(name: str, exponent: Fraction = ONE) -> Sum:
    if len(name) > LONGEST_ATOM:
        raise OverflowError
    return {((name, exponent),): ONE}


def rational(value: Sum) -> Fraction | None:
    return None if any(value) else value.get((), Fraction(0))


def add(left: Sum, right: Sum) -> Sum:
    total = dict(left)
    for product, coefficient in right.items():
        _accumulate(total, product, coefficient)
    return total


def negate(value: Sum) -> Sum:
    return {product: -coefficient for product, coefficient in value.items()}


def multiply(left: Sum, right: Sum) -> Sum:
    if len(left) * len(right) > 4 * MOST_TERMS:
        raise OverflowError
    total: Sum = {}
    for one, a in left.items():
        for other, b in right.items():
            _accumulate(total, *_reduced(one + other, a * b))
    return total


def power(base: Sum, exponent: Sum) -> Sum:
    times = rational(exponent)
    if times is None or _bits(times) > 12:
        return atom(f"({spell(base)})^({spell(exponent)})")
    if not base:
        return constant(Fraction(0) ** times.numerator)
    if len(base) == 1:
        return _term_power(base, times)
    if times.denominator > 1 or abs(times) > 12:
        return atom(f"({spell(base)})", times)
    factor = _reciprocal(base) if times < 0 else base
    result = constant(1)
    for _ in range(abs(times.numerator)):
        result = multiply(result, factor)
    return result


def monic(value: Sum) -> Sum:
    """The sum scaled so that its last term's coefficient is 1."""
    return multiply(value, constant(1 / value[max(value)])) if value else value


def spell(value: Sum) -> str:
    terms = (_spell_term(product, value[product]) for product in sorted(value, key=lambda p: (not p, p)))
    return "+".join(terms).replace("+-", "-") or "0"


def _spell_term(product: Product, coefficient: Fraction) -> str:
    if not product:
        return spelling(coefficient)
    roots = [name for name, times in product if name.isdigit() and times == HALF]
    factors = [f"√{math.prod(map(int, roots))}"] if roots else []
    factors += [_spell_power(name, times) for name, times in product if name not in roots]
    top, bottom = coefficient.as_integer_ratio()
    above = "*".join(factors if abs(top) == 1 else [str(abs(top)), *factors])
    return "-" * (top < 0) + above + (f"/{bottom}" if bottom > 1 else "")


def _spell_power(name: str, times: Fraction) -> str:
    return name if times == 1 else f"{name}^{times}" if times.denominator == 1 else f"{name}^({times})"


def _bits(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def _accumulate(total: Sum, product: Product, coefficient: Fraction) -> None:
    coefficient += total.pop(product, 0)
    if coefficient:
        total[product] = coefficient
    if len(total) > MOST_TERMS or _bits(coefficient) > MOST_BITS:
        raise OverflowError


def _reduced(factors: Product, coefficient: Fraction) -> tuple[Product, Fraction]:
    """Join like atoms, and move whole powers of primes and of i into the coefficient."""
    exponents: dict[str, Fraction] = {}
    for name, times in factors:
        exponents[name] = exponents.get(name, 0) + times
    for name, times in exponents.items():
        if _bits(times) > 24:
            raise OverflowError
        if name.isdigit():
            whole, exponents[name] = divmod(times, 1)
            coefficient *= Fraction(int(name)) ** whole
        elif name == "i":
            whole, exponents[name] = divmod(times, 2)
            coefficient *= -1 if whole % 2 else 1
    return tuple(sorted(factor for factor in exponents.items() if factor[1])), coefficient


def _term_power(base: Sum, times: Fraction) -> Sum:
    ((product, coefficient),) = base.items()
    size = _bits(coefficient) + sum(4 * len(name) for name, _ in product if name.isdigit())
    if (size - 1) * abs(times) > MOST_BITS:
        return atom(f"({spell(base)})^({times})")
    factors = [(name, exponent * times) for name, exponent in product]
    if times.denominator == 1:
        return dict([_reduced(tuple(factors), coefficient**times.numerator)])
    # The root of x^2 is not x, so only numbers are taken out from under a root.
    if any(not name.isdigit() for name, _ in product) or (coefficient < 0 and times != HALF):
        return atom(f"({spell(base)})", times)
    factors += [(str(prime), times) for prime in _primes(abs(coefficient.numerator))]
    factors += [(str(prime), -times) for prime in _primes(coefficient.denominator)]
    factors += [("i", ONE)] * (coefficient < 0)
    return dict([_reduced(tuple(factors), ONE)])


def _primes(number: int) -> list[int]:
    """The factors under 1,000, then what is left."""
    found = []
    for divisor in range(2, 1000):
        if divisor * divisor > number:
            break
        while number % divisor == 0:
            found.append(divisor)
            number //= divisor
    return [*found, number] if number > 1 else found


def _reciprocal(value: Sum) -> Sum:
    """Clear square roots and i from a denominator by conjugates; leave any other as an atom."""
    atoms = {factor for product in value for factor in product}
    if len(atoms) > 3 or any(f != ("i", ONE) and not (f[0].isdigit() and f[1] == HALF) for f in atoms):
        return multiply(constant(1 / value[max(value)]), atom(f"({spell(monic(value))})", -ONE))
    top = constant(1)
    for root in sorted(atoms):
        conjugate = {product: -c if root in product else c for product, c in value.items()}
        top, value = multiply(top, conjugate), multiply(value, conjugate)
    return multiply(top, constant(1 / (rational(value) or Fraction(0))))
