"""Chinese tables, as Excel saves them, and a search for English in what is said about them."""

import csv
import re
from pathlib import Path

import numpy as np

#: What is the same in every language: options, file names, Python's names and abbreviations.
_NOT_ENGLISH = re.compile(
    r"--[a-z-]+( (balanced|regression|classification|point|utf-8))?|\S*\.(csv|xlsx|html|nearkin)"
    r"|nearkin( \w+)?|\w+\(\)|\w+=|'\w+'|[A-Z][A-Z\d_]+\b|Python|Excel|Brier|Shepard"
    r"|predict(ion)?|lower|upper|warning|proba\w*|standard|boosted|projected"
)


def english_in(text):
    return set(re.findall("[A-Za-z]{3,}", _NOT_ENGLISH.sub("", text)))


def _write(path, rows):
    with Path(path).open("w", encoding="gbk", newline="") as file:
        csv.writer(file).writerows(rows)
    return Path(path)


def write_sales(folder):
    """成交.csv has 160 flats under a title. 待估.csv has 12, one in a district of its own."""
    random, n = np.random.default_rng(1), 172
    prices = {"朝阳": 7.5, "海淀": 9, "丰台": 5.8, "通州": 4.2}
    district, area = random.choice(list(prices), n), random.uniform(45, 160, n).round(1)
    age, noise = random.integers(1, 30, n), random.lognormal(0, 0.05, n)
    names = ["房源编号", "城区", "面积", "房龄", "电梯", "总价"]
    rows = [
        [
            *(f"FY{1000 + i}", district[i], f"{area[i]}平米", age[i], "有无"[i % 2]),
            f"{area[i] * prices[district[i]] * (1 - age[i] / 125) * noise[i]:.0f}万",
        ]
        for i in range(n)
    ]
    rows[162][1] = "昌平"
    return (
        _write(folder / "成交.csv", [["二手房成交记录"], names, *rows[:160]]),
        _write(folder / "待估.csv", [row[:-1] for row in [names, *rows[160:]]]),
    )


def write_customers(folder):
    """客户.csv has names, a placeholder among numbers, and two classes."""
    random, n = np.random.default_rng(2), 200
    fee, left = random.normal(size=n), random.normal(size=n)
    rows = [
        [
            *(f"王{chr(0x4E00 + 7 * i)}{chr(0x5E00 + i)}", round(80 + 20 * fee[i], 1)),
            *("未知" if i % 40 == 0 else random.integers(1, 60), "甲乙丙"[i % 3]),
            "是" if fee[i] + left[i] / 2 > 0.6 else "否",
        ]
        for i in range(n)
    ]
    return _write(folder / "客户.csv", [["姓名", "月费", "月数", "套餐", "流失"], *rows])
