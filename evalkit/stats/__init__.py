"""Statistics on verdicts, each a function from DataFrame to DataFrame.

None pools suites, jobs or strip levels, and none takes an unsettled verdict for a failure without also taking it
for a pass.
"""

from evalkit.stats.rates import category_counts, pass_at_k, pass_rates, suite_rates, wilson
from evalkit.stats.samples import SETTING as SETTING
from evalkit.stats.samples import groups_of as groups_of
from evalkit.stats.samples import outcomes
from evalkit.stats.stages import relation_rates, stage_rates

__all__ = [
    "category_counts",
    "outcomes",
    "pass_at_k",
    "pass_rates",
    "relation_rates",
    "stage_rates",
    "suite_rates",
    "wilson",
]
