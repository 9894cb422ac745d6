"""From a network's name to an agent. Nothing is trained or written until the agent is prepared."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from statespan.dataset.study.calls import sourcedata_of
from statespan.dataset.study.folder import Study, Visit
from statespan.dataset.study.journal import read_header
from statespan.errors import StateSpanError, require_extra
from statespan.experiment.agents.naming import AgentChoice
from statespan.experiment.scene.network.agent import NetworkAgent
from statespan.experiment.scene.network.recipe import Recipe
from statespan.protocols.catalogue import read_protocol
from statespan.protocols.network import NewNetwork, StoredNetwork, parse_network
from statespan.protocols.scene.schema import SceneProtocol
from statespan.stimuli.scene import views

if TYPE_CHECKING:
    from statespan.experiment.scene.network.model import Network


class SeatedNetwork(NetworkAgent):
    """A network that is trained, or copied into its study, when it is first needed."""

    def __init__(self, stand_in: "Network", seed: int, obtain: Callable[[], "Network"]) -> None:
        super().__init__(stand_in, seed)
        self._obtain, self._ready = obtain, False

    def prepare(self) -> None:
        """Do that now."""
        if not self._ready:
            self.network, self._ready = self._obtain(), True

    def see(self, view: views.View) -> None:
        """Take in a screen."""
        self.prepare()
        super().see(view)


def require_networks(user: str) -> None:
    """Say that `user` needs the extra, unless it is installed."""
    require_extra("networks", user, "torch", "safetensors")


def seat_network(choice: AgentChoice, protocol: SceneProtocol, seed: int) -> SeatedNetwork:
    """Return the agent, or refuse one that cannot play this protocol."""
    wanted = parse_network(choice.name)
    require_networks("The agent `network`")
    from statespan.experiment.scene.network.model import Network
    from statespan.experiment.scene.network.training import train

    if isinstance(wanted, StoredNetwork):
        network = _stored(wanted, protocol)
        _refuse_replaced_file(network, choice)
        return SeatedNetwork(network, seed, partial(_kept, network, choice.weights))
    recipe = Recipe.of(read_protocol(wanted.trained_on) if wanted.trained_on else protocol, seed, wanted)
    recipe.refuse_other_stimuli(protocol, f"'{choice.name}'")
    return SeatedNetwork(Network(recipe), seed, partial(train, recipe, choice.weights))


def network_cost(agent: str, n_visits: int) -> str | None:
    """Return what a user should know before these visits are played."""
    if isinstance(wanted := parse_network(agent), NewNetwork):
        return (
            f"{n_visits:,} network(s) to train, of {wanted.units} units and {wanted.updates:,} updates each."
        )
    if n_visits > 1:
        return (
            f"These {n_visits:,} participants are one network on {n_visits:,} schedules, so a test over them "
            "speaks of that network alone. For independent networks, give --agent network."
        )
    return None


def _stored(wanted: StoredNetwork, protocol: SceneProtocol) -> "Network":
    from statespan.experiment.scene.network.checkpoints import load_network

    network = load_network(wanted.path)
    network.recipe.refuse_other_stimuli(protocol, str(wanted.path))
    if not wanted.transfer and (differences := network.recipe.differences(protocol)):
        raise StateSpanError(
            f"{wanted.path} was trained on another protocol, which differs in {', '.join(differences)}. "
            f"Train a network on this one, or test that one here with network:{wanted.path},transfer=true"
        )
    return network


def _refuse_replaced_file(network: "Network", choice: AgentChoice) -> None:
    """Participants are pooled by their agent's name, so a file's name must stand for one network in a study."""
    from statespan.experiment.scene.network.checkpoints import load_network

    if choice.weights is None:
        return
    study = Study(sourcedata_of(choice.weights).parent)
    visits = (Visit.of(each) for each in map(read_header, study.journal_paths()) if each.agent == choice.name)
    first = next((path for path in map(study.weights_path, visits) if path.is_file()), None)
    if first and not load_network(first).is_same_as(network):
        raise StateSpanError(
            f"'{choice.name}' is not the network that played in this study under that name, and the two would "
            f"be pooled. Give the new file another name, or copy the first network back from {first}."
        )


def _kept(network: "Network", path: Path | None) -> "Network":
    """The study keeps a copy, since the user's file may be moved or trained anew."""
    from statespan.experiment.scene.network.checkpoints import Checkpoint, write_checkpoint

    if path:
        write_checkpoint(path, Checkpoint(network, network.recipe.settings.updates))
    return network
