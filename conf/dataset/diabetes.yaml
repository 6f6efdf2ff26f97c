# 442 patients, with 10 measurements and the progress of their diabetes a year later (Efron et al.).
source:
  _target_: sklearn.datasets.load_diabetes
