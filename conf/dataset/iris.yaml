# 150 irises of 3 species, with 4 measurements (Fisher).
source:
  _target_: sklearn.datasets.load_iris
