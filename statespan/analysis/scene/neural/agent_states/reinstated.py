"""The reinstatement test on an agent's states."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from statespan.analysis.inference.courses import TimeCourse
from statespan.analysis.scene.neural.agent_states.visit import NOISE_FLOOR, StateVisit, unit_scale
from statespan.analysis.scene.neural.reinstatement import SOURCES, Reinstatement, place_evidence
from statespan.analysis.scene.neural.results import Calibration
from statespan.errors import StateSpanError


@dataclass(frozen=True)
class StateReinstatement(Reinstatement):
    """Its ways are each layer with patterns from shown places, and then each with those from recalled ones."""

    visit: StateVisit

    @classmethod
    def of(cls, visit: StateVisit) -> "StateReinstatement":
        """Read the place at every flash, in each layer."""
        return cls.with_altered(visit, ())[0]

    @classmethod
    def with_altered(cls, visit: StateVisit, altered: Sequence[np.ndarray]) -> list["StateReinstatement"]:
        """Return that, and then what its scales and filters read in each of these (flashes, layers, units)."""
        design = visit.flash_design
        if len(set(design.runs[design.hidden[:, 0] > 0])) < 2:
            raise StateSpanError("fewer than two runs have a retained flash")
        sources = [
            replace(each, noise_floor=NOISE_FLOOR) for each in (design.shown_design, design.recalled_design)
        ]
        evidence = np.empty((1 + len(altered), len(design.rows), 2, len(sources), visit.n_layers))
        for layer in range(visit.n_layers):
            scale = unit_scale(intact := visit.recorded(layer, visit.flash_rows))
            versions = [intact, *(states[:, layer] for states in altered)]
            data = [design.within_scene(scale(states))[:, None] for states in versions]
            evidence[..., layer] = np.concatenate(
                [place_evidence(data, each, ())[0] for each in sources], axis=-1
            )
        return [
            cls(visit, design, each.reshape(len(each), 2, -1), None, None, None, {}, {}) for each in evidence
        ]

    @property
    def calibration(self) -> Calibration:
        """An agent has no eyes."""
        return "none"

    @cached_property
    def weights(self) -> np.ndarray:
        """The test's (flashes, 2) weights. It needs no control, so no run's weights depend on another's places."""
        contrast = self.visit.flash_design.contrast
        return contrast / (np.vdot(contrast, contrast) or np.nan)

    @property
    def ways(self) -> tuple[np.ndarray, np.ndarray]:
        """The layer and the name of each way."""
        n_layers = self.visit.n_layers
        layers = np.tile(np.arange(n_layers, dtype=float), len(SOURCES))
        return layers, np.repeat([f"state {source}" for source in SOURCES], n_layers)

    def positive_control(self) -> TimeCourse:
        """Return how well the places on screen are read, in each layer."""
        return self.course(self.design.shown_design.weights[0], self.sensors, slice(self.visit.n_layers))

    def trials(self) -> pd.DataFrame:
        """Return a row for each retained flash and layer, with the evidence for its carrier's own place."""
        design, retained = self.design, self.design.hidden[:, 0] > 0
        events = self.visit.events.iloc[self.visit.flash_rows]
        table = pd.DataFrame(
            {"row": events.index}
            | {name: events[name].to_numpy(int) for name in ("run", "episode", "scene", "carrier", "key")}
            | {"age": design.ages.astype(int), "correct": design.flashes["correct"].to_numpy()}
        )
        own = np.einsum("fd,fdw->wf", design.own, self.sensors).reshape(len(SOURCES), -1, len(table))
        layers = [
            table.assign(layer=layer, **dict(zip(SOURCES, own[:, layer], strict=True)))[retained]
            for layer in range(self.visit.n_layers)
        ]
        return pd.concat(layers, ignore_index=True)
