# An embedded Dask cluster, on loopback and behind TLS.
kind: local
workers: null     # null is one for each core
threads: 1
dashboard: false  # true, or a port
