"""nearkin on a PyTorch device against ``torch.cdist`` plus ``topk``: ``python -m benchmarks.gpu``.

Both start from float32 arrays on the host and end with row numbers there. The baseline is timed in
several block shapes, with and without TF32, and its best time counts. Every answer of nearkin's is
compared with that of its CPU search, and a sample of them with SciPy's float64 distances.
"""

import argparse
from functools import partial
from itertools import product

import numpy as np
import torch
from scipy.spatial.distance import cdist

from benchmarks.harness import best_of
from nearkin import NearestNeighbors

K = 5
CHECKED_QUERIES = 20


def with_nearkin(rows, queries, device):
    return NearestNeighbors(n_neighbors=K, device=device).fit(rows).kneighbors(queries)


def with_cdist(rows, queries, device, precision, block_shape):
    torch.backends.cuda.matmul.fp32_precision = precision
    rows, queries = torch.from_numpy(rows).to(device), torch.from_numpy(queries).to(device)
    (n_queries, n_rows), found = block_shape, []
    for block in queries.split(n_queries):
        distances, numbers = [], []
        for i, tile in enumerate(rows.split(n_rows)):
            best = torch.cdist(block, tile).topk(min(K, len(tile)), largest=False)
            distances.append(best.values)
            numbers.append(best.indices + i * n_rows)
        order = torch.cat(distances, 1).topk(K, largest=False).indices
        found.append(torch.cat(numbers, 1).gather(1, order))
    return torch.cat(found).cpu().numpy()


def fastest_baseline(rows, queries, device):
    """The baseline in the settings that are quickest on a tenth of the queries."""
    if device == "cpu":
        precisions, n_pairs = ["ieee"], 1 << 22
    else:
        torch.cuda.empty_cache()
        precisions, n_pairs = (
            ["ieee", "tf32"],
            min(torch.cuda.mem_get_info(device)[0] // 32, 1 << 30),
        )
    lengths = {min(length, len(rows)) for length in (n_pairs >> 13, n_pairs >> 11, n_pairs >> 6)}
    shapes = [(n_pairs // length, length) for length in lengths]
    trial = queries[: max(len(queries) // 10, 1)]
    candidates = [
        partial(with_cdist, device=device, precision=precision, block_shape=shape)
        for precision, shape in product(precisions, shapes)
    ]
    return min(candidates, key=lambda search: best_of(2, partial(search, rows, trial))[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="cuda, cuda:N or torch:cpu")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--queries", type=int, default=100_000)
    parser.add_argument("--columns", type=int, default=128)
    arguments = parser.parse_args()
    device = arguments.device.removeprefix("torch:")
    if arguments.device == "cpu":
        parser.error("PyTorch's CPU device is --device torch:cpu")
    if device != "cpu" and not torch.cuda.is_available():
        parser.error("no GPU; try --device torch:cpu --rows 100000 --queries 2000")

    rng = np.random.default_rng(0)
    rows = rng.standard_normal((arguments.rows, arguments.columns), np.float32)
    queries = rng.standard_normal((arguments.queries, arguments.columns), np.float32)
    name = "the CPU" if device == "cpu" else torch.cuda.get_device_name(device)
    print(f"{len(rows):,} x {rows.shape[1]}, {len(queries):,} queries, k={K}")
    print(f"PyTorch {torch.__version__} on {name}", flush=True)

    with_nearkin(rows[:10_000], queries[:100], arguments.device)  # load libraries and compiled code
    ours, answer = best_of(3, partial(with_nearkin, rows, queries, arguments.device))
    baseline = fastest_baseline(rows, queries, device)
    theirs, their_rows = best_of(3, partial(baseline, rows, queries))

    expected = with_nearkin(rows, queries, "cpu")
    sample = np.linspace(0, len(queries) - 1, CHECKED_QUERIES).astype(int)
    truth = np.argsort(cdist(queries[sample], rows), axis=1, kind="stable")[:, :K]
    if not (np.array_equal(answer, expected) and np.array_equal(answer[1][sample], truth)):
        raise SystemExit("nearkin gave wrong neighbours")

    n_wrong = np.count_nonzero((their_rows != expected[1]).any(axis=1))
    settings = "{precision}, blocks of {block_shape}".format(**baseline.keywords)
    print("| Tool | Seconds | Queries with a wrong or misplaced neighbour |\n|---|---|---|")
    print(f"| nearkin, fit and search | {ours:.3g} | 0 |")
    print(f"| cdist and topk ({settings}) | {theirs:.3g} | {n_wrong} |")
    print(f"Times faster: {theirs / ours:.2f}")


if __name__ == "__main__":
    main()
