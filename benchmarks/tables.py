"""The tables of the breadth benchmark. No selector was tuned on them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.io import loadmat
from sklearn.datasets import make_classification

from timing import PUBLIC_DATA

TITANIC = ["Pclass", "Sex", "Age", "SibSp", "Parch", "Fare", "Embarked"]


@dataclass
class Table:
    #: An array, or a frame where there is text.
    X: np.ndarray | pd.DataFrame
    y: np.ndarray
    #: The estimator that judges subsets of it, by its name on the command line.
    judge: str = "knn"

    @property
    def is_classes(self):
        return self.y.dtype.kind != "f"

    @property
    def is_wide(self):
        return self.X.shape[1] > len(self.y)

    @cached_property
    def has_gaps(self):
        return bool(np.isnan(self.numbers()).any())

    def numbers(self):
        """For peers, which take no text: labels become codes. Gaps stay."""
        if isinstance(self.X, np.ndarray):
            return self.X
        columns = (c if c.dtype.kind in "if" else pd.factorize(c)[0] + 1 for _, c in self.X.items())
        return np.column_stack(list(columns))

    def part(self, share):
        """The first columns of a wide table, or else evenly spaced rows."""
        if self.is_wide:
            return replace(self, X=self.X[:, : max(len(self.y) + 1, int(share * self.X.shape[1]))])
        rows = slice(None, None, min(int(1 / share), max(1, len(self.y) // 200)))
        return replace(self, X=self.X[rows].copy(), y=self.y[rows])

    def tenfold(self):
        """Ten times the columns of a wide table, or else the rows.

        New columns are the old ones with their rows shuffled. New rows are drawn from the old, with
        noise on the columns that hold fractions.
        """
        rng = np.random.default_rng(1)
        if self.is_wide:
            copies = [self.X[rng.permutation(len(self.y))] for _ in range(9)]
            return replace(self, X=np.hstack([self.X, *copies]))
        rows = rng.integers(len(self.y), size=10 * len(self.y))
        frame = pd.DataFrame(self.X).iloc[rows].reset_index(drop=True)
        for name, column in frame.select_dtypes(float).items():
            if (column % 1 > 0).any():
                frame[name] = abs(column + rng.normal(0, column.std() / 5, len(rows)))
        is_array = isinstance(self.X, np.ndarray)
        return replace(self, X=np.ascontiguousarray(frame) if is_array else frame, y=self.y[rows])


def small():
    frame = pd.read_csv(PUBLIC_DATA / "uci" / "sonar.csv", header=None)
    return Table(np.ascontiguousarray(frame.iloc[:, :-1]), pd.factorize(frame.iloc[:, -1])[0])


def tall():
    X, y = make_classification(2500, 16, n_informative=6, n_classes=3, random_state=7)
    return Table(X - X.min(), y)


def wide():
    file = loadmat(PUBLIC_DATA / "wide" / "Prostate-GE.mat")
    return Table(np.ascontiguousarray(file["X"]), file["Y"].ravel().astype(int), "naive_bayes")


def mixed():
    frame = pd.read_csv(PUBLIC_DATA / "uci" / "titanic_train.csv")
    return Table(frame[TITANIC], frame["Survived"].to_numpy(), "tree")


def gappy():
    frame = pd.read_csv(PUBLIC_DATA / "gametes" / "epi2way_missing_10.csv")
    return Table(
        np.ascontiguousarray(frame.drop(columns="class"), float), frame["class"].to_numpy()
    )


def regression():
    frame = pd.read_csv(PUBLIC_DATA / "uci" / "winequality-red.csv", sep=";")
    X = np.ascontiguousarray(frame.drop(columns="alcohol"))
    return Table(X, frame["alcohol"].to_numpy(), "linear")


TABLES = {table.__name__: table for table in (small, tall, wide, mixed, gappy, regression)}
