"""Real runs, each made once, and a way to read their reports."""

import re
import shutil
from functools import cache
from html import unescape

import numpy as np
import pandas as pd
import pytest

import featsweep
from featsweep.report import write_report

NAMES = [
    "품종 무게",
    "纹理",
    "<script>document.body.remove()</script>",
    "$x$",
    "$\\frac{$",
    "a|b",
    "100%",
    "_private",
    "\"quoted\" & 'so'",
    "W" * 200,
]
FILE = "데이터 $x$_[i]%.csv"
CHEAP = "selector=univariate evaluation=holdout evaluation.random_subsets=0"
RUNS = {
    "wine_sbs": "experiment=wine_sbs",
    "wine_sfs": "experiment=wine_sfs",
    "gaps": "dataset=noise dataset.source.n_features=6 selector=sfs,sbs,exhaustive evaluation=none",
    "l1_vs_l2": "experiment=l1_vs_l2 evaluation.folds=2 k=4 max_k=4",
    "sweep": "dataset=wine,iris,diabetes,redundant_linear selector=univariate,mrmr,l2 k=2 max_k=4",
    "none": "dataset=iris selector=univariate,sfs evaluation=none",
    "nothing": "dataset=noise dataset.source.n_features=9 selector=univariate selector.fdr=1e-9 "
    "selector.test=f,chi2 k=3",
    "seeds": "dataset=iris selector=univariate k=1 seed=0,1,2",
    "names": "selector=univariate,l2,entropy_tree k=10 evaluation.folds=2",
    "wide": "dataset=redundant_linear dataset.source.n_features=10000 dataset.source.n_rows=60 "
    "selector=univariate k=500 max_k=5 evaluation.folds=2",
    "many": f"{CHEAP} dataset=noise dataset.source.n_features=3 dataset.source.n_rows=range(60,70) "
    "estimator.n_neighbors=range(1,26) k=1,2 max_k=2",
}


class Report:
    def __init__(self, folder):
        self.folder, self.run = folder, featsweep.load(folder)
        self.html = write_report(folder).read_text("utf-8")
        self.figures = {p.stem: p.read_text("utf-8") for p in (folder / "figures").glob("*.svg")}
        self.answer = _text(re.search("<header>.*</header>", self.html, re.S)[0])
        found = re.findall(r"<h2>(.*?)</h2>(.*?)</section>", self.html, re.S)
        self.sections = dict(found)

    def text(self, section):
        return _text(self.sections[section])

    def tables(self, section):
        """Each as a frame of text."""
        frames = []
        for table in re.findall("<table.*?</table>", self.sections[section], re.S):
            rows = re.findall("<tr>.*?</tr>", table, re.S)
            head, *body = (map(_text, re.findall("<t[hd] .*?</t[hd]>", r, re.S)) for r in rows)
            frames.append(pd.DataFrame(map(list, body), columns=list(head)))
        return frames

    def labels(self, figure):
        return [unescape(text) for text in re.findall(">([^<]*)</text>", self.figures[figure])]


def _text(html):
    return unescape(re.sub("<[^>]*>", "", html))


@pytest.fixture(scope="session")
def odd_names():
    return NAMES


@pytest.fixture(scope="session")
def read_report():
    return Report


@pytest.fixture(scope="session")
def report_of(tmp_path_factory):
    """The report of one of `RUNS`. Tests share it, so they leave its folder alone."""

    @cache
    def make(name):
        place, data = tmp_path_factory.mktemp(name), {}
        if name == "names":
            frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 10)), columns=NAMES)
            frame["<b>y"] = np.where(frame.iloc[:, :6].sum(axis=1) > 0, "예", "$否$")
            frame.to_csv(place / FILE, index=False)
            data = {"data": place / FILE, "target": "<b>y"}
        overrides = [*RUNS[name].split(), "report=false", "cluster=serial", f"out={place / 'run'}"]
        return Report(featsweep.run(overrides, quiet=True, **data).folder)

    return make


@pytest.fixture
def copy_of(report_of, tmp_path):
    return lambda name: shutil.copytree(report_of(name).folder, tmp_path / name)
