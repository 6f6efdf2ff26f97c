# A support vector machine.
classifier: sklearn.svm.SVC
regressor: sklearn.svm.SVR
kernel: rbf
C: 1.0
