"""Everything that a transfer method may use."""

from dataclasses import dataclass

from headstart.reservoir.experience import Experience
from headstart.reservoir.mapping import Mapping
from headstart.reservoir.matching import match
from headstart.reservoir.network import Network, Scaler
from headstart.reservoir.policy import ReservoirPolicy
from headstart.reservoir.start import Start
from headstart.reservoir.wiring import wire
from headstart.tasks.task import Task


@dataclass(frozen=True, eq=False)
class Handover:
    """A method is called without `experience` as a check and for the policy at step 0, then with the survey's."""

    source: ReservoirPolicy
    task: Task
    seed: int
    mapping: Mapping | None  # the user's
    scaler: Scaler  # the learner's choice for the target
    experience: Experience | None = None

    def blank(self) -> Network:
        """A target network that knows nothing."""
        return Network.blank(len(self.task.interface.actions), self.scaler)

    def learned(self) -> list[Mapping]:
        """The mappings that the two tasks' random play suggests, the likeliest first."""
        if self.experience is None:
            return []
        return match(self.source.interface, self.source.experience, self.task.interface, self.experience)

    def wired(self, name: str, mapping: Mapping) -> Start:
        """The start that a mapping gives."""
        network = wire(self.source.network, self.source.interface, self.task.interface, mapping, self.scaler)
        return Start(name, network, whole=True, mapping=mapping)
