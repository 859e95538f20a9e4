"""Intervals and tests. The unit of sampling is an instance."""

from typing import NamedTuple

import numpy as np


class Estimate(NamedTuple):
    value: float
    margin: float | None  # half the width of the 95% confidence interval


def ratio_of_sums(values: np.ndarray, weights: np.ndarray) -> Estimate | None:
    """With weights of 1 this is a mean and Student's interval; otherwise the delta method's."""
    from scipy.special import stdtrit

    count, total = len(values), weights.sum()
    if not total:
        return Estimate(0.0, None) if count and not values.any() else None
    ratio = float(values.sum() / total)
    if count < 2:
        return Estimate(ratio, None)
    error = (values - ratio * weights).std(ddof=1) * count**0.5 / total
    return Estimate(ratio, float(stdtrit(count - 1, 0.975) * error))


def mean(values: np.ndarray) -> Estimate | None:
    return ratio_of_sums(values, np.ones(len(values)))


def wilcoxon(differences: np.ndarray) -> float:
    """The two-sided p-value of the signed-rank test, which leaves out zeros."""
    from scipy import stats

    signed = differences[differences != 0]
    return float(stats.wilcoxon(signed).pvalue) if len(signed) else 1.0


def holm(p_values: list[float]) -> list[float]:
    order = np.argsort(p_values, kind="stable")
    scaled = np.array(p_values)[order] * np.arange(len(order), 0, -1)
    return np.maximum.accumulate(scaled).clip(max=1)[order.argsort()].tolist()
