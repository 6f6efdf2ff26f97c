# 569 breast tumours, malignant or benign, with 30 measurements of cell nuclei (Wolberg et al.).
source:
  _target_: sklearn.datasets.load_breast_cancer
