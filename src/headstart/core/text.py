"""Numbers as people read them."""


def short(count: float) -> str:
    """A count in three significant digits: 950, 12.5k, 2M."""
    rounded = float(f"{count:.3g}")
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(rounded) >= size:
            return f"{rounded / size:g}{suffix}"
    return f"{rounded:g}"
