"""Points in float16, and what their product proves about their distance.

Let q and x be a query and a row after rounding, H their distance, and D the distance before
rounding. The row is stored as (x, |x|^2 in three pieces) and the query as (-2q, the pieces' place
values), so their dot product, the *score*, is H^2 - |q|^2.

**The product.** Every operand is 0 or a normal float16, which TF32 holds too, and the product of
two is exact in float32. So only the additions err. Tensor cores truncate each term to the last
place of the largest one, and then truncate the sum, which loses less than 2^-22 of the terms'
total size for each term, in whatever order they come. With gamma = n_terms 2^-22, and since
|x| <= |q| + H,

    |score + |q|^2 - H^2| <= gamma (|x|^2 + 2 |q| |x|) <= gamma (4 |q|^2 + 5 H^2).

**The rounding** moves a coordinate by at most eta times its new value, or to 0 from below 2^-14:

    |D - H| <= eta (|q| + |x|) + 2 sqrt(n) 2^-14 <= eta H + 2 eta |q| + 2 sqrt(n) 2^-14.

Neither bound mentions the row. So the bracket on D rises with the score, and the lower bound of a
query's m-th lowest score holds for all rows with higher ones.

**Far rows**, beyond a radius R, are stored as (0, R^2), which gives them H >= R. That is not their
distance, but from a query within R/4 they are truly farther than 3R/4. A search that ends within
R/2 is therefore right to pass over them. Padding is far rows.
"""

import math

import numpy as np
import torch
from torch import Tensor

#: Multiplies the points' coordinates, which are near 1, to sit well inside the range of float16.
GAIN = 16.0
#: The largest power of two that float16 holds.
_RADIUS = 2.0**15
#: The longest query, and the longest distance, in the filter space that the bounds hold for.
LONGEST_QUERY = _RADIUS / 4 / GAIN
LONGEST_DISTANCE = _RADIUS / 2 / GAIN
#: In more dimensions, the product's error is too large for a bracket to tell rows apart.
MOST_DIMENSIONS = 1 << 15

_ETA = 2.0**-11 + 2.0**-22  # points pass through float32 on their way
#: Of float16. Smaller values are set to 0 here, so that it does not matter whether a GPU does so.
_SMALLEST_NORMAL = 2.0**-14
#: Each piece takes 11 more bits of a squared length, down to `_LOST_OF_SQUARE`.
_PLACE_VALUES = (2.0**15, 2.0**4, 2.0**-7)
_LOST_OF_SQUARE = 2.0**-20


def count_terms(n_dimensions: int) -> int:
    """The length of a packed point. Tensor cores want a multiple of 8."""
    return -(-(n_dimensions + len(_PLACE_VALUES)) // 8) * 8


def pack_rows(points: Tensor) -> Tensor:
    """From the filter space's points, in float32, to the right operand of `multiply`."""
    packed, rest = _round_points(points, _RADIUS)
    rest = rest.clamp(max=_RADIUS**2)
    for column, place_value in enumerate(_PLACE_VALUES, points.shape[1]):
        packed[:, column] = _round(rest / place_value)
        rest -= packed[:, column].double() * place_value
    return packed


def pack_queries(points: Tensor) -> tuple[Tensor, Tensor]:
    """The left operand of `multiply`, and squared lengths that are infinite if too long."""
    packed, squares = _round_points(points, LONGEST_QUERY * GAIN)
    packed *= -2
    for column, place_value in enumerate(_PLACE_VALUES, points.shape[1]):
        packed[:, column] = place_value
    return packed, squares


def _round_points(points: Tensor, radius: float) -> tuple[Tensor, Tensor]:
    """Padded points and their squared lengths. Those beyond the radius are 0 and infinite."""
    rounded = _round(points * GAIN)
    squares = rounded.double().square_().sum(dim=1)
    is_far = squares > radius**2
    packed = rounded.new_zeros((len(points), count_terms(points.shape[1])))
    packed[:, : points.shape[1]] = rounded.masked_fill_(is_far[:, None], 0)
    return packed, squares.masked_fill_(is_far, math.inf)


def _round(values: Tensor) -> Tensor:
    """To float16, without the subnormal numbers that some hardware would read as 0."""
    rounded = values.half()
    return rounded.masked_fill_(rounded.abs() < _SMALLEST_NORMAL, 0)


def operand_type(device: torch.device) -> torch.dtype:
    """The narrowest type that PyTorch, as it is set now, multiplies as the bounds assume."""
    if device.type == "cpu":
        is_cut_short = torch.backends.mkldnn.matmul.fp32_precision == "bf16"  # type: ignore[attr-defined, unused-ignore]
        return torch.float64 if is_cut_short else torch.float32
    # In these two cases PyTorch may refuse to return float32 for float16 operands.
    if torch.version.hip or torch.backends.cuda.matmul.allow_fp16_accumulation:
        return torch.float32
    return torch.float16


def multiply(queries: Tensor, rows: Tensor) -> Tensor:
    """The float32 scores of all pairs, for operands of the `operand_type`. Autocast is off."""
    if queries.dtype == torch.float16:
        # A "reduced-precision reduction" is one in the output's type, so here it loses nothing.
        return torch.mm(queries, rows.T, out_dtype=torch.float32)
    return torch.mm(queries, rows.T).float()


def bracket(
    scores: np.ndarray, squares: np.ndarray, n_dimensions: int
) -> tuple[np.ndarray, np.ndarray]:
    """Bounds on the squared distance in the filter space, for scores of shape (n_queries, m)."""
    squares = squares[:, None]
    gamma = count_terms(n_dimensions) * 2.0**-22
    estimate, doubt = scores + squares, 4 * gamma * squares + _LOST_OF_SQUARE
    moved = 2 * _ETA * np.sqrt(squares) + 2 * math.sqrt(n_dimensions) * _SMALLEST_NORMAL
    least = np.sqrt(np.maximum(estimate - doubt, 0) / (1 + 5 * gamma)) * (1 - _ETA) - moved
    most = np.sqrt(np.maximum(estimate + doubt, 0) / (1 - 5 * gamma)) * (1 + _ETA) + moved
    return (np.maximum(least, 0) / GAIN) ** 2, (most / GAIN) ** 2
