"""A vector's power to about four digits, for filters: some fifty times quicker than `pow`.

x^p = 2^y for y = p (e + log2 m), where x = m 2^e and m is near 1. Polynomials give log2 m to 4e-6,
and 2 to the fraction of y to 1e-5. In float32, y is below 128 and so rounded by 2e-5 at most. For
p up to 8, the result is therefore within `ROUGHNESS` of the power.

Zeros and subnormal numbers count as the least normal number or up to half less, infinity as the
largest, and the result stays between the two.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numpy.polynomial import Chebyshev, Polynomial

#: The largest relative error, as derived above.
ROUGHNESS = 1e-4


def _coefficients(function: Callable[..., Any], degree: int, *domain: float) -> list[float]:
    """Of a polynomial that is close to the function, highest power first."""
    fitted = Chebyshev.interpolate(function, degree, domain)
    return list(fitted.convert(kind=Polynomial).coef[::-1])


def rough_power(builder: ir.IRBuilder, x: ir.Value, p: ir.Value) -> ir.Value:
    """For two vectors of floats that are neither negative nor NaN."""
    floats, lanes = x.type, x.type.count
    info = np.finfo(np.float32 if floats.element == ir.FloatType() else np.float64)
    integers = ir.VectorType(ir.IntType(info.bits), lanes)
    shift = integers([info.nmant] * lanes)

    def constant(value: float) -> ir.Value:
        return floats([float(value)] * lanes)

    def multiply_add(*operands: ir.Value) -> ir.Value:
        name = f"llvm.fmuladd.v{lanes}{floats.element.intrinsic_name}"
        signature = ir.FunctionType(floats, [floats] * 3)
        function = cgutils.get_or_insert_function(builder.module, signature, name)
        return builder.call(function, operands)

    def polynomial(coefficients: list[float], at: ir.Value) -> ir.Value:
        total = constant(coefficients[0])
        for coefficient in coefficients[1:]:
            total = multiply_add(total, at, constant(coefficient))
        return total

    bits, least = builder.bitcast(x, integers), 0.5**0.5
    e = builder.ashr(builder.sub(bits, builder.bitcast(constant(least), integers)), shift)
    m = builder.bitcast(builder.sub(bits, builder.shl(e, shift)), floats)
    exponent = builder.sitofp(builder.trunc(e, ir.VectorType(ir.IntType(32), lanes)), floats)
    log = _coefficients(lambda t: np.log2(1 + t), 6, least - 1, 2 * least - 1)
    y = builder.fmul(p, builder.fadd(exponent, polynomial(log, builder.fsub(m, constant(1)))))
    for comparison, end in (">", constant(info.minexp + 1)), ("<", constant(info.maxexp - 1)):
        y = builder.select(builder.fcmp_ordered(comparison, y, end), y, end)

    rounder = constant(1.5 * 2**info.nmant)  # adding it leaves a whole number in the lowest bits
    whole = builder.fadd(y, rounder)
    fraction = builder.fsub(y, builder.fsub(whole, rounder))
    near_one = builder.bitcast(polynomial(_coefficients(np.exp2, 4, -0.5, 0.5), fraction), integers)
    scaled = builder.add(near_one, builder.shl(builder.bitcast(whole, integers), shift))
    return builder.bitcast(scaled, floats)
