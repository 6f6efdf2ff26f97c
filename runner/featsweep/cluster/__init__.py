"""Running items on Dask."""
