"""What the L1 and L2 selectors share: a path of coefficients, and the penalty chosen on it."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from featsweep_algorithms.core.choice import best_first
from featsweep_algorithms.core.errors import InputError
from featsweep_algorithms.core.parameters import require_count
from featsweep_algorithms.core.selector import Ranker
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target
from featsweep_algorithms.embedded.training import modelled_classes
from featsweep_algorithms.embedded.weights import weight_norms

#: The saved table stops at this many features. `coef_path_` always has them all.
MOST_TABLED = 500


class Penalised(Ranker):
    """Ranks by the size of the weights at the chosen penalty."""

    penalties: Any

    def check(self, table: Table, target: Target) -> None:
        if isinstance(self.penalties, Integral):
            require_count("penalties", self.penalties, 2)
            return
        listed = np.asarray(self.penalties)
        numbers = listed.ndim == 1 and listed.size and listed.dtype.kind in "iuf"
        if not numbers or not (np.isfinite(listed) & (listed > 0)).all():
            raise InputError(
                "penalties must be how many to try, or a list of positive numbers such as [0.1], "
                f"not {self.penalties!r}."
            )

    def details(self) -> dict[str, pd.DataFrame]:
        feature = np.repeat(np.arange(self.n_features_in_), np.diff(self._bounds))
        columns = np.flatnonzero(self.ranking_[feature] <= MOST_TABLED)
        levels = [
            self._categories[feature[column]][code] if (code := self._levels[column]) >= 0 else ""
            for column in columns
        ]
        path = self.coef_path_[:, :, columns].T
        column, model, step = np.indices(path.shape).reshape(3, -1)
        coefficients = {
            "feature": self._names[feature[columns]][column],
            "level": np.array(levels)[column],
            "class": np.array(self._models)[model],
            "penalty": self.penalties_[step],
            "coefficient": path.ravel(),
            "chosen": step == self._chosen,
        }
        penalties = {
            "penalty": self.penalties_,
            "cv_loss": self.cv_losses_,
            "n_zero": (self.coef_path_ == 0).sum(axis=(1, 2)),
            "n_weights": self.coef_.size,
            "chosen": np.arange(len(self.penalties_)) == self._chosen,
        }
        return {"coefficients": pd.DataFrame(coefficients), "penalties": pd.DataFrame(penalties)}

    def notes(self) -> list[str]:
        at, total = f"At the chosen penalty, {self.penalty_:.3g},", self.coef_.size
        notes = [
            f"{at} {self.n_zero_} of the {total} weights are exactly zero."
            if self.n_zero_
            else f"{at} none of the {total} weights is zero: the solution is not sparse."
        ]
        if unused := np.count_nonzero(self.feature_importances_ == 0):
            notes.append(f"The model does without {unused} of the {self.n_features_in_} features.")
        if self.n_features_in_ > MOST_TABLED:
            notes.append(f"The coefficients table has the {MOST_TABLED} best-ranked features.")
        return notes

    def _reads_kinds(self) -> bool:
        return False

    def _order(self, scores: np.ndarray) -> np.ndarray:
        # Relative weights, so that what counts as a tie does not depend on the target's unit.
        return best_first(scores / (scores.max() or 1))

    def _grid(self) -> int | np.ndarray:
        """How many penalties to try, or the user's own from the strongest down."""
        if isinstance(self.penalties, Integral):
            return int(self.penalties)
        return np.unique(np.asarray(self.penalties, float))[::-1].copy()

    def _keep(self, table: Table, target: Target, found: dict[str, Any], chosen: int) -> np.ndarray:
        """Stores the path, (penalty, model, column), and returns each feature's importance."""
        self.penalties_, self.coef_path_ = found["penalties"], found["path"]
        self.cv_losses_, self._chosen = found["losses"], chosen
        self.penalty_, self.coef_ = float(self.penalties_[chosen]), self.coef_path_[chosen]
        self.n_zero_ = int(np.count_nonzero(self.coef_ == 0))
        self._names, self._categories = table.names, table.categories
        self._bounds, self._levels = found["bounds"], found["levels"]
        labels = target.classes
        self._models = [labels[code] for code in modelled_classes(target)] if labels else [""]
        return weight_norms(self.coef_, self._bounds)
