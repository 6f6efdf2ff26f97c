"""An estimator that only sleeps, which lets two cores stand in for hundreds."""

import time
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator


class Sleeper(BaseEstimator):
    def __init__(self, seconds=0.25, log=None):
        self.seconds = seconds
        self.log = log

    def fit(self, X, y):
        start = time.time()
        time.sleep(self.seconds)
        self.mark_ = float(np.sin(X[0].sum()))
        with Path(self.log).open("a") as log:
            print(start, file=log)
        return self


def score(estimator, X, y):
    return estimator.mark_
