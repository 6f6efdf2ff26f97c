"""`featsweep --data F --target C` on every public table: `python benchmarks/defaults.py [WORD]`."""

import sys

from timing import PUBLIC_DATA, command, row

#: What to pass where the target is not the last column, or the file needs a setting.
OPTIONS = {
    "wine.data": ["--target", "0"],
    "wdbc.data": ["--target", "1"],
    "titanic_train.csv": ["--target", "Survived"],
    "ENB2012_data.xlsx": ["--target", "Y1", "dataset.drop=Y2"],
    "watermelon_3.0_gbk.csv": ["--target", "好瓜", "dataset.encoding=gbk"],
    "heart_scale": [],
    "ORL.mat": ["dataset.task=classification"],
}


def options_for(file):
    usual = {"gametes": ["--target", "class"], "arff": [], "wide": []}
    return OPTIONS.get(file.name, usual.get(file.parent.name, ["--target", "-1"]))


if __name__ == "__main__":
    for file in sorted(PUBLIC_DATA.glob("*/*")):
        if file.parent.name == "reference" or not any(w in str(file) for w in sys.argv[1:] or [""]):
            continue
        ran = command("--data", file, *options_for(file))
        [job] = ran.summary.itertuples()
        scores = job.score_mean, job.baseline_all, job.baseline_random
        kept = f"{job.n_selected} of {job.n_features:,}"
        row(file.name, f"{ran.seconds:.1f} s", kept, *(f"{score:.3f}" for score in scores))
