"""Medians of what a tool adds, with bootstrap intervals."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

RESAMPLES = 1000

# The times of one tool: a row for each worker, a column for each round.
Times = Sequence[Sequence[float]]


@dataclass
class Estimate:
    value: float
    low: float
    high: float


def typical(times: Times) -> float:
    return median(median(row[i] for row in times) for i in range(len(times[0])))


def median_added(times: Times, bare: Times, rounds: Sequence[int]) -> float:
    """Compares within each round, so that a slow spell of the machine cancels."""
    return median(median(row[i] for row in times) - median(row[i] for row in bare) for i in rounds)


def added(times: Times, bare: Times) -> Estimate:
    """The 95% interval resamples workers as well as rounds: a process can be lucky all its life."""
    draw = random.Random(0).choices
    rounds = range(len(bare[0]))
    resampled = sorted(
        median_added(
            draw(times, k=len(times)), draw(bare, k=len(bare)), draw(rounds, k=len(rounds))
        )
        for _ in range(RESAMPLES)
    )
    tail = RESAMPLES // 40
    return Estimate(median_added(times, bare, rounds), resampled[tail], resampled[-1 - tail])
