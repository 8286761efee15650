"""Tables of made-up reviews and embeddings."""

import numpy as np
import polars as pl

ENGLISH = (
    "the parcel box came today and it was for my aunt with tea jam rice a cup of we had this",
    "lovely fresh tasty superb crisp",
    "stale awful bland soggy mouldy",
)
CHINESE = (
    "今天 收到 包裹 这个 给 家人 买的 茶叶 米饭 杯子 我们 已经 打开 看了 店家 快递",
    "新鲜 好吃 满意 推荐 香甜",
    "发霉 难吃 失望 退货 变质",
)


def reviews(n_rows=300, seed=0, language=ENGLISH):
    """Sentences, and whether each praises. Two of a sentence's twelve words tell."""
    rng, (plain, *telling) = np.random.default_rng(seed), map(str.split, language)
    y, space = rng.integers(2, size=n_rows), " " * (language is ENGLISH)
    words = ([*rng.choice(plain, 10), *rng.choice(telling[1 - side], 2)] for side in y)
    return pl.Series("review", [space.join(rng.permutation(own)) for own in words]), y


def embeddings(n_rows=200, length=12, seed=0):
    """Vectors whose parts have unlike spreads, and a class that two of them decide."""
    matrix = np.random.default_rng(seed).normal(size=(n_rows, length))
    return matrix * np.geomspace(1, 0.05, length), (matrix[:, 0] + matrix[:, 1] > 0).astype(int)
