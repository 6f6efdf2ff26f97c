from pathlib import Path

import hydra
import pytest
from omegaconf import OmegaConf

from featsweep.config.compose import compose_all
from featsweep.config.request import make_request
from featsweep_algorithms.core.errors import InputError

CONF = Path(__file__).parents[3] / "conf"


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("selecter=sbs", "Unknown key selecter. Did you mean 'selector'"),
        ("+typo=1", "Unknown key typo"),
        ("evaluation.fold=3", "Did you mean 'evaluation.folds'"),
        ("selector=relif", "There is no selector=relif. Did you mean 'relief"),
        ("selector.n_neighbours=3", "Did you mean 'selector.n_neighbors'"),
        ("selector.n_neighbors=0", "n_neighbors"),
        ("selector.n_features_to_select=3", "Set k="),
        ("estimator.n_neighbors=-1", "n_neighbors"),
        ("estimator.depth=1", "Unknown key estimator.depth"),
        ("estimator=custom", "estimator._target_ needs a value"),
        ("selector=custom selector._target_=no.Such", "cannot import no.Such"),
        ("k=0", "k=0. Expected best, one_se"),
        ("k=1.5", "k=1.5"),
        ("k=bets", "k=bets"),
        ("seed=x", "seed=x"),
        ("evaluation.folds=1", "evaluation.folds=1"),
        ("evaluation.folds=100", "too few rows in each class"),
        ("scoring=acuracy", "Did you mean 'accuracy'"),
        ("scoring=f1", "scoring=f1"),
        ("cluster=remote", "cluster.address needs a value"),
        ("cluster.address=tcp://127.0.0.1:1", "go together"),
        ("cluster.workers=1,2", "cannot be swept"),
        ("k=interval(0,1)", "adaptive sweeper"),
        ("hydra/launcher=joblib", "Hydra launcher"),
        ("prefilter=sbs", "must rank"),
        ("wine", "key=value"),
        ("selector=relieff,sbs,l1 scoring=nope", "no scoring=nope"),
    ],
)
def test_a_mistake_is_named_before_any_work(run, tmp_path, overrides, message):
    with pytest.raises(InputError, match=message) as caught:
        run(*overrides.split())
    assert len(str(caught.value).splitlines()) <= 2
    assert not list(tmp_path.iterdir())


def test_a_sweep_needs_its_flag():
    with pytest.raises(InputError, match="add -m"):
        make_request(["k=1,2"], multirun=False)


def test_lists_ranges_and_globs_multiply():
    overrides = ["selector=glob(sb*)", "k=range(1,4)", "estimator.weights=uniform,distance"]
    jobs = make_request(overrides, multirun=True).jobs
    points = {(j.names["selector"], j.config.k, j.config.estimator["weights"]) for j in jobs}
    assert len(points) == len(jobs) == 12
    assert ("sbfs", 3, "distance") in points


def test_the_command_line_narrows_a_sweep_in_a_file():
    jobs = make_request(["experiment=greedy_vs_exhaustive", "selector=sfs"], multirun=False).jobs
    assert [job.names["selector"] for job in jobs] == ["sfs"]


@pytest.mark.parametrize(
    "file", sorted(CONF.glob("*/*.yaml")), ids=lambda f: f"{f.parent.name}/{f.stem}"
)
def test_every_option_composes(file):
    group, name = file.parent.name, file.stem
    needs = {"custom": [f"{group}._target_=a.B"], "remote": ["cluster.address=tcp://127.0.0.1:1"]}
    request = make_request([f"{group}={name}", *needs.get(name, [])], multirun=False)
    chosen = {
        "cluster": request.run.cluster.kind,
        "evaluation": request.jobs[0].config.evaluation.method,
    }
    assert chosen.get(group, name) == name


@pytest.mark.parametrize("text", ["${seed}", "1e3", "null", "a,b=[c]", "품종 'x'", "???"])
def test_data_and_target_stay_as_typed(text):
    dataset = (
        make_request([], multirun=False, data=f"/{text}.csv", target=text).jobs[0].config.dataset
    )
    assert (dataset.path, dataset.target) == (f"/{text}.csv", text)


def test_names_beyond_ascii_need_no_quotes():
    [job] = make_request(["dataset.drop=[编号, größe]"], multirun=False).jobs
    assert job.config.dataset.drop == ["编号", "größe"]


def test_a_users_config_folder(tmp_path):
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment" / "mine.yaml").write_text(
        "# @package _global_\nmax_k: ${seed}\nhydra: {sweeper: {params: {seed: '3,4'}}}\n"
    )
    jobs = make_request(["experiment=mine"], multirun=False, config_dir=tmp_path).jobs
    assert [job.config.max_k for job in jobs] == [3, 4]
    (tmp_path / "config.yaml").write_text("k: 3")
    with pytest.raises(InputError, match="would hide"):
        make_request([], multirun=False, config_dir=tmp_path)


def test_a_launcher_in_an_experiment_is_refused(tmp_path):
    (tmp_path / "experiment").mkdir()
    text = "# @package _global_\ndefaults:\n  - override /hydra/launcher: joblib\n"
    (tmp_path / "experiment" / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match="no Hydra launcher"):
        make_request(["experiment=mine"], multirun=False, config_dir=tmp_path)


def test_each_job_is_what_hydra_itself_composes():
    fixed = ["experiment=wine_sbs", "selector=turf", "selector.selector.n_neighbors=7"]
    sweep = [*fixed, "estimator=knn,svm", "prefilter=mrmr,relieff"]
    with hydra.initialize_config_module("featsweep.conf", version_base="1.3"):
        for job in compose_all(sweep, True, None):
            point = [
                f"estimator={job.swept['estimator']}",
                f"selector@prefilter={job.swept['prefilter']}",
            ]
            assert job.settings == OmegaConf.to_container(hydra.compose("config", fixed + point))
