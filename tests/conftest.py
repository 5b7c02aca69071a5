import gc


def pytest_collection_finish():
    """PyTorch and Numba leave so many objects that each search for garbage, or for open environments, is slow."""
    gc.freeze()
    gc.set_threshold(50_000)
