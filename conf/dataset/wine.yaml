# 178 Italian wines of 3 cultivars, with 13 chemical measurements (Forina et al.).
source:
  _target_: sklearn.datasets.load_wine
