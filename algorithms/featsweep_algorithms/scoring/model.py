"""What a fast model is, and which estimators have one."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from numbers import Real
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.pipeline import Pipeline

from featsweep_algorithms.scoring.metrics import EPS, Prediction, Response
from featsweep_algorithms.scoring.subsets import Subsets

#: By scikit-learn class: the module here and the class in it. A module loads on first use.
_MODELS = {
    "KNeighborsClassifier": ("neighbors", "Neighbors"),
    "KNeighborsRegressor": ("neighbors", "Neighbors"),
    "LinearRegression": ("linear", "LeastSquares"),
    "Ridge": ("linear", "LeastSquares"),
    "RidgeClassifier": ("linear", "LeastSquares"),
    "LinearDiscriminantAnalysis": ("linear", "Discriminant"),
    "GaussianNB": ("bayes", "NaiveBayes"),
    "LogisticRegression": ("logistic", "Logistic"),
}
#: Transformers that treat each column by itself, and the parameters that keep them so.
_PER_COLUMN = {
    "StandardScaler": {"copy", "with_mean", "with_std"},
    "MinMaxScaler": {"copy", "feature_range", "clip"},
    "MaxAbsScaler": {"copy", "clip"},
    "RobustScaler": {"copy", "with_centering", "with_scaling", "quantile_range", "unit_variance"},
    "SimpleImputer": {"copy", "strategy", "fill_value", "keep_empty_features"},
}


@dataclass(frozen=True, eq=False)
class Fold:
    """One fold's finite float64 rows. `y` numbers the classes from 0; regression has none.

    A `spare` column is the last of a one-hot block that adds up to one in every row. The model
    may write to the values. If a pipeline's transformers made them, `alone` gives the training and
    test rows that they would make of one column by itself, which may differ in the last bit.
    """

    train: np.ndarray
    test: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    n_classes: int
    spare: np.ndarray
    alone: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]] | None


class Model(ABC):
    """Predicts what one estimator would on one fold, for many subsets of columns at once."""

    #: How far a smooth score may be from the estimator's own.
    tolerance: ClassVar[float] = 1e-9
    #: The most columns that one model should be built on.
    widest: ClassVar[int] = 1 << 30
    #: Whether it works a subset out from the one before, where it extends that.
    chains: ClassVar[bool] = False

    @property
    def seconds_with_gil(self) -> float:
        """How long it has spent in calls that threads cannot share."""
        return 0.0

    @abstractmethod
    def __init__(self, estimator: Any, fold: Fold) -> None: ...

    @staticmethod
    @abstractmethod
    def covers(estimator: Any) -> bool:
        """Whether the estimator's parameters are valid, and all accounted for."""

    @staticmethod
    @abstractmethod
    def nanoseconds(n_train: int, n_test: int, n_base: int, n_changes: Any) -> tuple[float, Any]:
        """Rough times for a base, and for each subset made from it. They set the size of items."""

    @staticmethod
    def estimator_nanoseconds(estimator: Any, n_train: int, n_test: int, n_columns: Any) -> Any:
        """A generous time for the estimator itself, if it can be the quicker way."""
        return np.inf

    @abstractmethod
    def predict(self, subsets: Subsets, response: Response) -> Prediction | None:
        """None leaves all of `subsets` to the estimator."""


class Plan(NamedTuple):
    """A fast model, the estimator that it stands for, and the transformers before that."""

    model: type[Model]
    estimator: Any
    transformers: list[Any]


def plan_of(estimator: Any) -> Plan | None:
    steps = [estimator]
    if type(estimator) is Pipeline:
        if not sets_only(estimator, {"steps", "memory", "verbose"}, Pipeline([])):
            return None
        steps = [step for _, step in estimator.steps]
    *before, last = steps
    before = [step for step in before if step not in (None, "passthrough")]
    for step in before:
        if _name(step) not in _PER_COLUMN or not sets_only(step, _PER_COLUMN[_name(step)]):
            return None
    if _name(last) not in _MODELS:
        return None
    module, name = _MODELS[_name(last)]
    model = getattr(import_module(f"{__package__}.{module}"), name)
    return Plan(model, last, before) if model.covers(last) else None


def _name(estimator: Any) -> str:
    """The name of one of scikit-learn's own classes. A subclass may do anything, so it has none."""
    kind = type(estimator)
    return kind.__name__ if kind.__module__.startswith("sklearn.") else ""


@cache
def _plain(kind: type) -> Any:
    return kind()


def sets_only(estimator: Any, names: set[str], plain: Any = None) -> bool:
    """Whether every parameter but `names` has its default."""
    kind: Any = type(estimator)
    for name, default in vars(_plain(kind) if plain is None else plain).items():
        value = getattr(estimator, name)
        if name not in names and repr(value) != repr(default):
            return False
    return True


def is_number(value: Any, least: float = 0, most: float = 1e300) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and least <= float(value) <= most


def from_logits(
    logits: np.ndarray, error: np.ndarray, unsure: Any, response: Response, tolerance: float = 1e-9
) -> Prediction:
    """A classifier's answer, from subsets by classes by rows. Two classes have one log-odds."""
    binary = logits.shape[1] == 1
    if response == "ranks":
        return Prediction(logits[:, 0], error, unsure)
    if response == "labels":
        if binary:
            labels, close = (logits[:, 0] > 0).view(np.int8), ~(np.abs(logits[:, 0]) > error)
        else:
            rivals = logits >= (logits.max(axis=1) - 2 * error)[:, None]
            labels, close = rivals.argmax(axis=1), rivals.sum(axis=1) != 1
        return Prediction(labels, unsure=unsure | close.any(axis=1))
    if binary:
        chance = expit(logits)
        chances, spread = np.concatenate([1 - chance, chance], axis=1), error
        certain = logits - error[:, None] > 40
    else:
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        chances, spread = odds / odds.sum(axis=1, keepdims=True), 2 * error
        certain = (odds == 1) & ((odds > np.exp(-40 - spread[:, None])).sum(axis=1) == 1)[:, None]
    slack = chances * ((1 - chances) * np.expm1(spread[:, None]) + 2 * EPS)
    return Prediction(chances, np.where(certain, 0, slack), unsure, tolerance)
