defaults:
  - _self_
  - dataset: wine
  - selector: relieff
  - selector@prefilter: null
  - estimator: knn
  - evaluation: cv
  - cluster: local
  - experiment: null

k: best            # a count, a fraction, best or one_se
max_k: 50          # the most that best and one_se choose, and where the curve ends
prefilter_k: 50    # how many features a prefilter passes on
scoring: null      # a scikit-learn scorer; null is accuracy for classes, r2 for regression
seed: 0
train_score_rows: 5000  # with more training rows, train_score is of this many; null is all

out: null          # the run folder; null is a new one under outputs/
report: true
dry_run: false
fail_fast: false
