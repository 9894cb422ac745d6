"""A recorded visit's schedule, played again by a network that the study keeps."""

from pathlib import Path

import numpy as np
import pandas as pd

from statespan.experiment.scene.agent_responder import AgentResponder
from statespan.experiment.scene.network.agent import NetworkAgent
from statespan.experiment.scene.network.seating import require_networks
from statespan.experiment.visit.offline import play_with_states
from statespan.experiment.visit.replays import Replays
from statespan.protocols.scene.schema import SceneProtocol


class SceneReplays(Replays):
    """The rule agents and any stored network, on the schedule of the visit with this header."""

    def play_network(self, weights: Path) -> tuple[pd.DataFrame, np.ndarray]:
        """Return the events of the main task, and the network's state at each."""
        require_networks("Playing another's schedule with a network")
        from statespan.experiment.scene.network.checkpoints import load_network

        task, network = self._task, load_network(weights)
        assert isinstance(task.protocol, SceneProtocol)
        network.recipe.refuse_other_stimuli(task.protocol, weights.name)
        return play_with_states(task, AgentResponder(NetworkAgent(network, task.seed)), self._main)
