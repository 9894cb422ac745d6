"""A protocol of the workspace task that can be played."""

from typing import Self

from pydantic import model_validator

from statespan.protocols.workspace.cells import check_playable, count_episodes
from statespan.protocols.workspace.settings import EXPERIMENTS, WorkspaceSettings


class WorkspaceProtocol(WorkspaceSettings):
    """Settings from which every world and condition can be made."""

    @property
    def n_episodes(self) -> int:
        """Episodes in a visit."""
        return count_episodes(self)

    @property
    def experiment(self) -> str:
        """The name of the experiment whose table is present, or "overlap"."""
        return "summary-ablation" if self.ablation and self.ablation.summary else super().experiment

    @model_validator(mode="after")
    def _can_be_played(self) -> Self:
        if len(present := [f"[{name}]" for name in EXPERIMENTS if getattr(self, name)]) > 1:
            raise ValueError(f"{' and '.join(present)} are separate experiments. Keep one.")
        check_playable(self)
        return self
