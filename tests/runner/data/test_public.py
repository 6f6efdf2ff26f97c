"""Every public data file runs as its users get it."""

import pytest

# Settings, then the rows and features that the file's own documentation gives.
UCI = {
    "wine.data": (["dataset.target=0"], 178, 13),
    "wdbc.data": (["dataset.target=1"], 569, 30),
    "sonar.csv": (["dataset.target=-1"], 208, 60),
    "ionosphere.csv": (["dataset.target=-1"], 351, 34),
    "breast-cancer-wisconsin.data": (["dataset.target=-1"], 699, 9),
    "processed.cleveland.data": (["dataset.target=-1"], 303, 13),
    "winequality-red.csv": (["dataset.target=quality"], 1599, 11),
    "titanic_train.csv": (["dataset.target=Survived"], 891, 7),
    "ENB2012_data.xlsx": (["dataset.target=Y1", "dataset.drop=Y2"], 768, 8),
    "heart_scale": ([], 270, 13),
}
BY_FOLDER = {"gametes": ["dataset.target=class"], "watermelon": ["dataset.target='好瓜'"]}
BY_NAME = {
    **{name: settings for name, (settings, _, _) in UCI.items()},
    "ORL.mat": ["dataset.task=classification"],
    "watermelon_3.0_gbk.csv": ["dataset.encoding=gbk"],
}


@pytest.mark.parametrize("folder", ["arff", "gametes", "uci", "watermelon", "wide"])
def test_every_file_runs(folder, public_data, run):
    paths = sorted((public_data / folder).iterdir())
    assert paths
    for path in paths:
        settings = [*BY_FOLDER.get(folder, []), *BY_NAME.get(path.name, [])]
        cheap = ["selector=univariate", "estimator=linear", "evaluation=none", "k=2"]
        result = run("dataset=file", f"dataset.path='{path}'", *settings, *cheap)
        assert result.summary.status.tolist() == ["ok"], path
        assert result.features.selected.sum() == 2, path
        assert not {"编号", "PassengerId", "Name"} & set(result.features.feature), path
        if path.name in UCI:
            assert len(result.features) == UCI[path.name][2], path


@pytest.mark.parametrize("name", UCI)
def test_no_row_is_lost_to_a_header(name, public_data, load):
    settings, n_rows, _ = UCI[name]
    target = settings[0].partition("=")[2] if settings else None
    assert load(public_data / "uci" / name, target=target).table.n_rows == n_rows


def test_formats_agree(public_data, load, content):
    def read(name, **settings):
        return content(load(public_data / name, **{"target": None} | settings))

    melons = read("arff/watermelon_3.0.arff")
    assert read("watermelon/watermelon_3.0.csv", target="好瓜") == melons
    assert read("watermelon/watermelon_3.0_gbk.csv", target="好瓜", encoding="gbk") == melons
    assert read("arff/ionosphere.sparse.arff") == read("arff/ionosphere.arff")
    assert read("uci/wine.data", target=0)["values"] == read("arff/wine.arff")["values"]
