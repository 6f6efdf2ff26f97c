"""A run whose selection is of little use says so, and what to try."""

import numpy as np
import pandas as pd
import pytest


def said(run, capsys, *settings, **options):
    result = run(*settings, "report=true", quiet=False, **options)
    page = (result.folder / "report.html").read_text("utf-8")
    return " ".join(capsys.readouterr().out.split()), page


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (["dataset=noise", "dataset.source.n_features=9"], "always guessing the commonest class"),
        (["dataset=digits", "max_k=3"], "try -m selector=mrmr,l1 max_k=12"),
    ],
)
def test_a_poor_selection_gets_advice(run, capsys, settings, words):
    for text in said(run, capsys, "selector=univariate", *settings):
        assert words in text


def test_unequal_classes_are_pointed_out(run, capsys):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 4)), columns=list("abcd"))
    frame["y"] = np.arange(200) < 20
    for text in said(run, capsys, data=frame, target="y"):
        assert "(0.900). With classes this unequal" in text


def test_a_good_selection_gets_none(run, capsys):
    for text in said(run, capsys, "dataset=wine"):
        assert "Chosen on all rows" in text
        assert "always guessing" not in text and "try -m" not in text
