# A cluster started with `dask scheduler` and `dask worker`.
kind: remote
address: ???
tls: {ca_file: null, cert: null, key: null}
