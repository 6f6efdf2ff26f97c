"""Estimators that tests name through `_target_`: slow ones, watched ones and deadly ones."""

import hashlib
import os
import signal
import time
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin


class Centroid(ClassifierMixin, BaseEstimator):
    """Nearest centroid. Each fit sleeps, and adds its process and its data's digest to `log`."""

    def __init__(self, seconds=0.0, log=None, hang_once=None, deadly=None, fails=False):
        self.seconds = seconds
        self.log = log
        self.hang_once = hang_once
        self.deadly = deadly
        self.fails = fails

    def fit(self, X, y):
        if self.fails:
            raise RuntimeError("this estimator always fails")
        # `deadly` is a number of distinct values: a subset of just that column ends the process.
        if X.shape[1] == 1 and len(np.unique(X)) == self.deadly:
            os.kill(os.getpid(), signal.SIGKILL)
        if self.hang_once:
            try:
                Path(self.hang_once).touch(exist_ok=False)
                time.sleep(600)
            except FileExistsError:
                pass
        time.sleep(self.seconds)
        self.classes_ = np.unique(y)
        self.centroids_ = np.array([X[y == label].mean(axis=0) for label in self.classes_])
        if self.log:
            with Path(self.log).open("a") as log:
                print(os.getpid(), hashlib.sha256(X.tobytes()).hexdigest(), time.time(), file=log)
        return self

    def predict(self, X):
        return self.classes_[((X[:, None] - self.centroids_) ** 2).sum(axis=2).argmin(axis=1)]


def logged_scores(X, y, log):
    with Path(log).open("a") as file:
        print(os.getpid(), hashlib.sha256(X.tobytes()).hexdigest(), time.time(), file=file)
    return X.var(axis=0)
