"""The rules and bounds of Duy Tung Luu's thesis, in Restorer's conventions.

    rule = restorer.theory.lasso(X, sigma=0.1)
    restorer.restore(y, operator=X, **rule.choices)

The thesis is "Exponential weighted aggregation: oracle inequalities and algorithms" (2017).
"""

from .counts import Count, group_sparse_count, low_rank_count, saturated_count, sparse_count
from .priors import SparsityPrior, log_prior, student_prior
from .weights import Rule, analysis_lasso, anti_sparsity, group_lasso, lasso, nuclear_norm

__all__ = [
    "Count",
    "Rule",
    "SparsityPrior",
    "analysis_lasso",
    "anti_sparsity",
    "group_lasso",
    "group_sparse_count",
    "lasso",
    "log_prior",
    "low_rank_count",
    "nuclear_norm",
    "saturated_count",
    "sparse_count",
    "student_prior",
]
