"""Statistics on verdicts, each a function from DataFrame to DataFrame.

None pools suites, jobs or strip levels, and none takes an unsettled verdict for a failure without also taking it
for a pass. For what the column `undecided` counts, see docs/scoring.md, "Neither a pass nor a failure".
"""

from evalkit.stats.comparisons import fisher, holm, paired
from evalkit.stats.costs import cost_per_solved, paired_cost, resampled, solved_by_budget, within_budget
from evalkit.stats.power import samples_needed, tasks_needed
from evalkit.stats.rates import category_counts, pass_at_k, pass_rates, suite_rates, wilson
from evalkit.stats.repair import repair_curves, repair_gain, repair_samples, rescue_rates, transitions
from evalkit.stats.samples import SETTING as SETTING
from evalkit.stats.samples import distinct_draws, first_tries, outcomes, within_turns
from evalkit.stats.stages import relation_rates, stage_rates
from evalkit.stats.tasks import rasch, saturation

__all__ = [
    "category_counts",
    "cost_per_solved",
    "distinct_draws",
    "first_tries",
    "fisher",
    "holm",
    "outcomes",
    "paired",
    "paired_cost",
    "pass_at_k",
    "pass_rates",
    "rasch",
    "relation_rates",
    "repair_curves",
    "repair_gain",
    "repair_samples",
    "resampled",
    "rescue_rates",
    "samples_needed",
    "saturation",
    "solved_by_budget",
    "stage_rates",
    "suite_rates",
    "tasks_needed",
    "transitions",
    "wilson",
    "within_budget",
    "within_turns",
]
