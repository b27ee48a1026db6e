"""Fits to Dask frames: the same kernels and optimiser, with the sums taken over partitions."""

try:
    import distributed  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError(
        'a fit to a Dask frame needs distributed: pip install "dask[dataframe,distributed]"'
    ) from error
