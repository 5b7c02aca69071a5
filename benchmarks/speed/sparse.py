"""The races of `benchmarks/sparse_codes.py`, as rows of the table."""

import runpy
from pathlib import Path

from measure import one_core, ratio_row

if __name__ == "__main__":
    one_core()
    races = runpy.run_path(str(Path(__file__).parents[1] / "sparse_codes.py"))["races"]
    for form, ours, theirs, _ in races():
        ratio_row(f"Sparse codes, {form}", f"{ours:,.0f}/s", f"SPAMS {theirs:,.0f}/s", ours / theirs)
