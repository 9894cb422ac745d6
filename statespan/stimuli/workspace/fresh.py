"""Seeds for designs in which nobody may meet a world twice, in any condition or as any participant."""

from statespan.protocols.base import content_hash
from statespan.protocols.workspace.cells import Cell
from statespan.protocols.workspace.schema import WorkspaceProtocol

FIRST_OWN_SEED = N_OWN_SEEDS = 10**9  # between the protocols' seeds and those of practice


def own_seed(protocol: WorkspaceProtocol, participant_seed: int, seed: int) -> int:
    """Return what takes the place of a protocol's seed in one participant's tables.

    It names a set of episodes, one in each condition. Participants share none, and the statistics see that.
    """
    return FIRST_OWN_SEED + _number(protocol.played_settings(), participant_seed, seed) % N_OWN_SEEDS


def world_seed(
    protocol: WorkspaceProtocol, participant_seed: int, seed: int, regime: str, cell: Cell, sample: int
) -> int:
    """Return the seed of one episode's world. The worlds of a set have their template in common, and no more."""
    n_templates = len(protocol.world.templates)
    place = participant_seed, seed, regime, cell.policy, cell.overlap, sample
    return _number(protocol.played_settings(), *place) * n_templates + (seed + participant_seed) % n_templates


def _number(*content: object) -> int:
    return int(content_hash(content), 16)
