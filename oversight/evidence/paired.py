"""Whether a change fixed more tasks than it broke, beyond chance."""

from typing import Literal


def paired_test(fixed: int, regressed: int, alternative: Literal["two-sided", "greater"] = "two-sided") -> float:
    """The p-value of McNemar's exact test. `greater` asks only whether the change helps.

    Tasks that ended the same way with and without the change say nothing about it, so they are not counted.
    """
    from scipy.stats import binomtest

    changed = fixed + regressed
    return float(binomtest(fixed, changed, alternative=alternative).pvalue) if changed else 1.0
