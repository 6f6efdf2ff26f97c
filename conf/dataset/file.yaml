# Your own file. `--data FILE --target COLUMN` fills in these two.
path: null
target: null
