"""What to try next, where a job's held-out score shows that its selection is of little use."""

from collections.abc import Mapping
from typing import Any

#: Above this share of the rows in one class, accuracy rewards ignoring the others.
_LOPSIDED = 0.8


def advice(row: Mapping[Any, Any], max_k: int, class_sizes: Mapping[str, int] | None) -> str:
    """`row` is the job's row of the summary. Differences within its spread count for nothing."""
    score, spread = row["score_mean"], row["score_std"]
    commonest = max(class_sizes.values()) / sum(class_sizes.values()) if class_sizes else 0.0
    if row["metric"] in ("accuracy", "r2") and score <= commonest + 2 * spread:
        guess = f"the commonest class ({commonest:.3f})" if class_sizes else "the mean (0)"
        if commonest > _LOPSIDED:
            remedy = "With classes this unequal, try scoring=roc_auc_ovr."
        else:
            remedy = (
                "If features matter only in combination, try -m selector=turf,multisurf; "
                "if there are few rows, there may be nothing to find."
            )
        return f"This is not clearly better than always guessing {guess}. {remedy}"
    if score < row["baseline_all"] - spread:
        wider = f" max_k={4 * max_k}" * (row["n_features"] > max_k)
        return (
            "All features together score higher. If the chosen ones repeat each other, or are too "
            f"few, try -m selector=mrmr,l1{wider}."
        )
    return ""
