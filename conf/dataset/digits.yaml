# 1,797 handwritten digits, as 8 x 8 pixels (Alpaydin and Kaynak).
source:
  _target_: sklearn.datasets.load_digits
