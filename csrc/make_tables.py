"""Derive the constants of tables.h: `python csrc/make_tables.py > csrc/tables.h`."""

from collections.abc import Callable, Sequence

import mpmath as mp

mp.mp.dps = 80
Function = Callable[[mp.mpf], mp.mpf]


def polynomial(function: Function, low: mp.mpf, high: mp.mpf, terms: int) -> list[mp.mpf]:
    """Chebyshev interpolant on [low, high], lowest power first."""
    return list(reversed(mp.chebyfit(function, [low, high], terms)))


def mills_ratio(degree: int) -> tuple[list[mp.mpf], list[mp.mpf]]:
    """P / Q = Phi(-x) exp(x^2 / 2) on [0, inf), by reweighted least squares in relative error."""
    points = [4 * mp.tan(mp.pi * (i + 0.5) / 600) ** 2 for i in range(300)]
    values = [mp.erfc(x / mp.sqrt(2)) * mp.exp(x * x / 2) / 2 for x in points]
    denominator = [mp.binomial(degree + 1, k) / 4**k for k in range(degree + 2)]
    for _ in range(8):
        rows, targets = [], []
        for x, value in zip(points, values, strict=True):
            weight = 1 / (value * mp.polyval(denominator[::-1], x))
            top = [weight * x**k for k in range(1, degree + 1)]
            rows.append(top + [-weight * value * x**k for k in range(1, degree + 2)])
            targets.append(weight * (value - 0.5))
        solution = list(mp.qr_solve(mp.matrix(rows), mp.matrix(targets))[0])
        numerator, denominator = [mp.mpf(0.5), *solution[:degree]], [mp.mpf(1), *solution[degree:]]
    return numerator, denominator


def lobatto(count: int) -> tuple[list[mp.mpf], list[mp.mpf]]:
    """Nodes and weights on [-1, 1], ends included."""
    n = count - 1
    legendre = mp.taylor(lambda x: mp.legendre(n, x), 0, n)
    slope = [k * legendre[k] for k in range(n, 0, -1)]
    inner = sorted(mp.polyroots(slope, maxsteps=500, extraprec=200))
    nodes = [mp.mpf(-1), *inner, mp.mpf(1)]
    return nodes, [2 / (n * count * mp.legendre(n, x) ** 2) for x in nodes]


def show(name: str, comment: str, values: Sequence[mp.mpf]) -> None:
    print(f"\n/* {comment} */\nstatic const double {name}[{len(values)}] = {{")
    for start in range(0, len(values), 3):
        print("    " + " ".join(f"{float(value)!r}," for value in values[start : start + 3]))
    print("};")


def main() -> None:
    print("/* Written by make_tables.py. Polynomials list their lowest power first. */")
    print("#pragma once")
    half = mp.mpf(0.5)
    edge = half * mp.log(2) * 1.0001
    exprel = polynomial(lambda x: mp.hyp1f1(1, 2, x), -edge, edge, 12)
    show("EXPREL", "(exp(x) - 1) / x on |x| <= log(2) / 2", exprel)
    fourth = polynomial(lambda x: mp.hyp1f1(1, 5, x) / 24, -2 * half, 2 * half, 14)
    show("EXP_FOURTH", "(exp(x) - 1 - x - x^2 / 2 - x^3 / 6) / x^4 on |x| <= 1", fourth)
    show("EXP2", "2^x on |x| <= 1/2", polynomial(lambda x: 2**x, -half, half, 11))
    top = (3 - 2 * mp.sqrt(2)) ** 2
    atanh = polynomial(lambda z: mp.hyp2f1(1, 1.5, 2.5, z) / 3, 0, top, 7)
    show("ATANH", "(atanh(s) - s) / s^3 in s^2, on |s| <= 3 - sqrt(8)", atanh)
    atan = polynomial(lambda z: -mp.hyp2f1(1, 1.5, 2.5, -z) / 3, 0, mp.tan(mp.pi / 8) ** 2, 11)
    show("ATAN", "(atan(s) - s) / s^3 in s^2, on |s| <= tan(pi / 8)", atan)
    numerator, denominator = mills_ratio(10)
    show("MILLS_TOP", "Phi(-x) exp(x^2 / 2) on x >= 0: numerator", numerator)
    show("MILLS_BOTTOM", "and denominator", denominator)
    nodes, weights = lobatto(16)
    show("LOBATTO_NODE", "The 16-point Gauss-Lobatto rule on [-1, 1]", nodes)
    show("LOBATTO_WEIGHT", "and its weights", weights)
    for degree in (14, 15):
        rule = [degree * w * mp.legendre(degree, x) for x, w in zip(nodes, weights, strict=True)]
        show(f"LOBATTO_NULL_{degree}", f"Weights that measure Legendre term {degree}", rule)


if __name__ == "__main__":
    main()
