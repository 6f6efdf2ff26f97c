"""The report says what the tables say."""

import re
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from featsweep.report.canvas import COLOURS
from featsweep.report.ranks import Ranking, cliques


def heights(svg, colour):
    """The points of the first line of this colour in a plot, in the units of its y axis."""
    ticks = re.findall(
        r'<use [^>]*x="62" y="([\d.]+)"[^>]*/>\s*</g>\s*</g>\s*<g>\s*<text[^>]*>([^<]+)<', svg
    )
    points, values = np.array([(y, text.replace("−", "-")) for y, text in ticks], float).T
    line = re.search(rf'<path d="([^"]*)" clip-path[^>]*fill: none; stroke: {colour}', svg)[1]
    drawn = np.array(re.findall(r"[ML] \S+ (\S+)", line), float)
    return np.polyval(np.polyfit(points, values, 1), drawn)


def test_one_split_speaks_of_the_subset_that_was_scored(report_of):
    report = report_of("wine_sbs")
    assert "sbs keeps 3 of 13 features. Held-out accuracy is 0.926, against 0.963" in report.answer
    scored = report.answer.partition("scored on the held-out ones")[2].partition("Chosen again")[0]
    assert set(scored.split()) == {"alcohol", "malic_acid", "od280/od315_of_diluted_wines"}
    assert "one split cannot show" in report.answer
    assert list(report.sections) == ["Leaderboard", "Score against size", "Reproduce"]


@pytest.mark.parametrize(
    ("name", "size", "train", "test"), [("sbs", 3, 118, 50), ("sfs", 7, 122, 53)]
)
def test_the_wine_curves_are_the_published_ones(report_of, name, size, train, test):
    report = report_of(f"wine_{name}")
    svg, path = report.figures[f"size-wine-{name}"], report.run.path.query("fold == '0'")
    held_out, search, training = (heights(svg, colour) for colour in COLOURS[:3])
    assert held_out[size - 1] == pytest.approx(test / 54, abs=1e-5)
    assert training[size - 1] == pytest.approx(train / 124, abs=1e-5)
    assert search == pytest.approx(path.sort_values("size")["search_score"], abs=1e-5)
    key = report.labels(f"size-wine-{name}")
    assert "held-out, search’s own score, training rows" in ", ".join(key)
    [subsets] = report.tables("Score against size")
    assert subsets["Held-out"][size - 1] == f"{test / 54:.3f}"


def test_a_curve_is_the_mean_of_the_outer_folds(report_of):
    report = report_of("seeds")
    means = report.run.path.query("fold != 'all'").groupby("size")["test_score"].mean()
    drawn = heights(report.figures["size-iris-univariate"], COLOURS[0])
    assert drawn == pytest.approx(means, abs=1e-5)


def test_seeds_are_averaged_and_the_luckiest_does_not_win(report_of):
    report = report_of("seeds")
    scores = report.run.summary["score_mean"]
    assert f"{scores.mean():.3f}" != f"{scores.max():.3f}"
    assert f"Held-out accuracy is {scores.mean():.3f}" in report.answer
    assert "means over 3 seeds" in report.answer


def test_the_leaderboard_has_every_job_in_order(report_of):
    report = report_of("sweep")
    tests = report.run.comparisons.query("b == 'all features'").set_index("job_a")["p_holm"]
    groups = report.run.summary.groupby("dataset", sort=False)
    for shown, (name, jobs) in zip(report.tables("Leaderboard"), groups, strict=True):
        jobs = jobs.set_index("selector").loc[shown["Method"]]
        assert len(jobs) == 3
        assert jobs["score_mean"].round(12).is_monotonic_decreasing
        scores = zip(jobs["score_mean"], jobs["score_std"], strict=True)
        assert list(shown["Held-out"]) == [f"{mean:.3f} ± {std:.3f}" for mean, std in scores]
        assert list(shown["Random"]) == [f"{score:.3f}" for score in jobs["baseline_random"]]
        for p, cell in zip(tests[jobs["job"]], shown["p"], strict=True):
            assert cell == ("< 0.001" if p < 0.001 else f"{p:.3f}")
        assert ("Recall" in shown) == (name == "redundant_linear")


def test_a_sweep_has_every_section_and_its_mean_ranks(report_of):
    report = report_of("sweep")
    assert list(report.sections) == [
        *("Leaderboard", "Score against size", "Feature scores", "Selection frequency"),
        *("Coefficient paths", "Across data sets", "Reproduce"),
    ]
    ranks = report.run.mean_ranks
    pairs = zip(ranks["method"], ranks["mean_rank"], strict=True)
    wanted = {f"{method.split()[0]} ({rank:.2f})" for method, rank in pairs}
    assert wanted < set(report.labels("critical-difference"))
    assert "too few data sets" in report.answer
    assert "known to be relevant" in report.labels("frequency-redundant_linear")
    assert "featsweep -m dataset=wine,iris" in report.text("Reproduce")
    assert report.run.manifest["versions"]["featsweep"] in report.text("Reproduce")


def test_the_gap_to_the_optimum(report_of):
    report = report_of("gaps")
    [table], gaps = report.tables("Gap to the optimum"), report.run.optimality
    assert gaps["gap"].max() > 0
    for place, search in enumerate(table["Search"]):
        own = gaps[gaps["selector"] == search]
        drawn = heights(report.figures["gap-noise"], COLOURS[place])
        assert drawn == pytest.approx(own.groupby("size")["gap"].mean(), abs=1e-6)
        assert table["Worst gap"][place] == f"{own['gap'].max():.3f}"
    assert "gap in the search’s own score" in report.labels("gap-noise")


def test_both_coefficient_paths_of_both_problems(report_of):
    report = report_of("l1_vs_l2")
    assert len([name for name in report.figures if name.startswith("coefficients")]) == 4
    rows = report.run.coefficients.query("fold == 'all' and selector == 'l1'")
    rows = rows[rows["dataset.source.n_informative"] == 4]
    weights = rows[rows["chosen"]].set_index("feature")["coefficient"]
    largest = rows[rows["feature"] == weights.abs().idxmax()].sort_values("penalty")
    svg = report.figures["coefficients-redundant_linear-n_informative-4-l1"]
    assert heights(svg, COLOURS[0]) == pytest.approx(largest["coefficient"], abs=1e-5)
    text = report.text("Coefficient paths")
    assert f"{(weights == 0).sum()} of the 20 weights are exactly zero" in text
    assert text.count("not sparse") == 3
    assert "critical-difference" not in report.figures


def test_without_evaluation_nothing_is_ranked_or_called_held_out(report_of):
    report = report_of("none")
    assert "none has a held-out score" in report.answer
    assert not re.search(r"\d\.\d{3}", report.answer)
    [table] = report.tables("Leaderboard")
    assert list(table)[:4] == ["Method", "Search’s own score", "Training score", "Kept"]
    assert not [text for name in report.figures for text in report.labels(name) if "held" in text]
    for name in ("leaderboard.md", "leaderboard.tex"):
        assert "Held-out" not in (report.folder / name).read_text("utf-8")


def test_a_job_that_selects_nothing_and_one_that_fails(report_of):
    report = report_of("nothing")
    assert "keeps none of 9 features" in report.answer
    assert "No feature was selected in 5 of 5 folds" in report.answer
    assert "1 of 2 jobs failed" in report.answer
    assert report.run.summary["error"].dropna().item() in report.text("Failed jobs")


def test_ten_thousand_features_and_five_hundred_jobs_stay_small(report_of):
    wide, many = report_of("wide"), report_of("many")
    assert "keeps 500 of 10,000 features" in wide.answer
    assert "and 470 more" in wide.answer
    assert len(wide.html) < 200_000
    assert sum(map(len, many.tables("Leaderboard"))) == 500
    assert len(many.html) < 3_000_000
    assert "The best 30 of 50 methods" in many.text("Across data sets")


@given(st.sets(st.sampled_from(list(combinations("abcdef", 2)))))
def test_bars_join_the_longest_stretches_with_no_difference(differing):
    alike = {frozenset(pair) for pair in combinations("abcdef", 2) if pair not in differing}
    level = [
        (first, last)
        for first, last in combinations(range(6), 2)
        if not differing & set(combinations("abcdef"[first : last + 1], 2))
    ]
    longest = [a for a in level if not any(b != a and b[0] <= a[0] < a[1] <= b[1] for b in level)]
    assert cliques("abcdef", alike) == longest


@pytest.mark.parametrize(
    ("friedman", "second", "wins"),
    [(0.01, 0.04, True), (np.nan, 0.04, True), (0.2, 0.04, False), (0.01, 0.06, False)],
)
def test_a_winner_must_pass_both_tests(friedman, second, wins):
    tested = [("a", "b", second), ("c", "a", 0.001), ("b", "c", 0.5)]
    pairs = [{"a": a, "b": b, "p_holm": p} for a, b, p in tested]
    ranking = Ranking("", 12, {"a": 1.1, "b": 2.2, "c": 2.7}, {"p_value": friedman}, pairs)
    assert ("tell it from every other" in ranking.headline) == wins
