"""Methods x seeds -> curves -> metrics -> verdicts."""

from headstart.study.comparison import compare
from headstart.study.metrics import METRICS
from headstart.study.reading import read
from headstart.study.result import Study

__all__ = ["METRICS", "Study", "compare", "read"]
