"""Everything that a transfer method may use."""

from dataclasses import dataclass
from functools import cached_property

from headstart.learners.base import WarmStart
from headstart.mappings.mapping import Mapping
from headstart.mappings.search import Matches, search
from headstart.methods.pruning import pruned
from headstart.reservoir.network import Network, Scaler
from headstart.reservoir.policy import ReservoirPolicy
from headstart.reservoir.wiring import wire
from headstart.tasks.interface import Interface
from headstart.tasks.task import Task
from headstart.tasks.transitions import Transitions


@dataclass(frozen=True, eq=False)
class TransferContext:
    """One source, and what is known of the target after its warm-up."""

    source: ReservoirPolicy
    task: Task
    seed: int
    mapping: Mapping | None  # the user's
    scaler: Scaler  # the learner's choice for the target
    transitions: Transitions
    units: int | None = None  # the most that a network may have, if the user said so

    @property
    def interfaces(self) -> tuple[Interface, Interface]:
        """The source's and the target's."""
        return self.source.interface, self.task.interface

    @cached_property
    def matches(self) -> Matches:
        """What the two tasks' random play suggests."""
        return search(self.source.interface, self.source.transitions, self.task.interface, self.transitions)

    def blank(self) -> Network:
        """A target network that knows nothing."""
        return Network.blank(len(self.task.interface.actions), self.scaler)

    def wired(self, name: str, mapping: Mapping, learned: bool = False) -> WarmStart:
        """The start that a mapping gives."""
        network = wire(self.source.network, *self.interfaces, mapping, self.scaler, self.source.transitions)
        if self.units is not None:
            network = pruned(network, self.units, self.task.interface, self.transitions)
        return WarmStart(name, network, whole=True, mapping=mapping, source=self.source, learned=learned)
