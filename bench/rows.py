"""What a benchmark is made of.

A trial runs one program once. A row works a figure out of some trials. A round takes each row in
turn, and runs each trial at most once, so the two sides of a ratio are measured side by side.
"""

import functools
import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_this_round: dict[object, object] = {}


class Failure(Exception):
    """A program failed, or a recording does not hold what was put in."""


def trial(function: Callable[P, T]) -> Callable[P, T]:
    @functools.wraps(function)
    def once(*arguments: P.args, **keywords: P.kwargs) -> T:
        key = (function, arguments, tuple(keywords.items()))
        if key not in _this_round:
            try:
                _this_round[key] = function(*arguments, **keywords)
            except Failure as failure:
                _this_round[key] = failure
        if isinstance(result := _this_round[key], Failure):
            raise result
        return result  # type: ignore[return-value]

    return once


def begin_round() -> None:
    _this_round.clear()


def digits(value: float) -> str:
    """Three significant digits, or a count in full, and never an exponent."""
    if value == 0 or isinstance(value, int):
        return f"{value:,.0f}"
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(value))))}f}"


@dataclass
class Row:
    name: str
    title: str
    unit: str
    measure: Callable[[], float]
    at_most: float | None = None
    at_least: float | None = None
    rounds: int = 5  # at most
    samples: list[float] = field(default_factory=list)
    failure: str = ""

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    def cells(self) -> list[str]:
        """The median, the range, and the target with whether it was met."""
        if self.failure:
            return ["failed", "", ""]
        spread = f"{digits(min(self.samples))} to {digits(max(self.samples))}"
        target = ""
        if self.at_most is not None:
            target = f"at most {self.at_most:g}" + ": missed" * (self.median > self.at_most)
        if self.at_least is not None:
            target = f"at least {self.at_least:g}" + ": missed" * (self.median < self.at_least)
        median = f"{digits(self.median)} {self.unit}"
        return [median, spread if len(self.samples) > 1 else "one run", target]


@dataclass
class Table:
    name: str
    title: str
    rows: list[Row]
    flag: str = ""  # the option without which it is left out
