"""What a run will be able to prove, worked out before anything is spent."""

import math
from collections import Counter
from dataclasses import dataclass, replace

from upwright.core.budget import Budget, Spend
from upwright.core.task import Splits, names_of
from upwright.search import betting
from upwright.search.certificate import Claim

USUAL_ROLLOUTS = 2000
MOST_PAIRS = 400
GATE_SHARE = 0.25
"""Of the rollouts. A small budget gives up to half, or the gate could prove too little."""
_SEALED_SHARE = 0.3


@dataclass(frozen=True, slots=True)
class Plan:
    examples: int
    search: int
    holdout: int
    budget: Budget
    pairs: int
    unused: int
    """Sealed tasks that the gate would use too, with more rollouts."""
    attempt: int
    obstacle: str | None
    """Why nothing could be proven, if so."""
    more_tasks: int | None
    resumed: Spend | None
    """What the interrupted run had spent."""
    dollars: float | None
    """A rough guess at the cost of the whole budget, where the price is known."""

    @property
    def smallest_gain(self) -> float | None:
        return betting.smallest_gain(self.pairs, betting.level_of(self.attempt))


def with_usual_cap(budget: Budget) -> Budget:
    """Rollouts can be free, so a search with no cap but dollars might never end."""
    capped = any(cap is not None for cap in (budget.rollouts, budget.proposals, budget.minutes))
    return budget if capped else replace(budget, rollouts=USUAL_ROLLOUTS)


def make_plan(
    splits: Splits,
    budget: Budget,
    claim: Claim,
    uses: Counter[str],
    *,
    resumed: Spend | None,
    dollars_each: float | None,
) -> Plan:
    sealed, rollouts = splits.independent, math.inf if budget.rollouts is None else budget.rollouts
    attempt = 1 + max((uses[name] for name in names_of(sealed[:MOST_PAIRS])), default=0)
    level = betting.level_of(attempt)
    if claim.goal == "cheaper":
        needed = betting.fewest_pairs(level, -claim.margin, 0.0)
        wanted = MOST_PAIRS
    else:
        needed = betting.fewest_pairs(level)
        wanted = max(40, needed)
    affordable = max(GATE_SHARE * rollouts / 2, min(wanted, rollouts / 4))
    pairs = int(min(len(sealed), MOST_PAIRS, affordable))
    obstacle = more = None
    if len(sealed) < needed:
        more = math.ceil((needed - len(sealed)) / _SEALED_SHARE)
        obstacle = (
            f"Nothing could be proven: that takes at least {needed} independent sealed tasks, and "
            f"there are {len(sealed)}. Add about {more} tasks, and better many more."
        )
        every = (*splits.examples, *splits.search, *splits.holdout)
        if len(sealed) < len(splits.holdout) or len({task.key for task in every}) < len(every):
            obstacle += " Tasks with one input or group count once: check the input column."
        obstacle += " A wider --margin needs fewer." * (claim.goal == "cheaper")
    elif pairs < needed:
        obstacle = f"Nothing could be proven with fewer than {4 * needed} rollouts. Allow more."
    dollars = None if dollars_each is None else dollars_each * rollouts
    return Plan(
        examples=len(splits.examples),
        search=len(splits.search),
        holdout=len(splits.holdout),
        budget=budget,
        pairs=0 if obstacle else pairs,
        unused=min(len(sealed), MOST_PAIRS) - pairs,
        attempt=attempt,
        obstacle=obstacle,
        more_tasks=more,
        resumed=resumed,
        dollars=dollars if dollars is not None and math.isfinite(dollars) else None,
    )
