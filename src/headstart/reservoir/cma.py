from dataclasses import dataclass
from headstart.reservoir.near import Near


@dataclass(frozen=True)
class Cma(Near):
    pass
