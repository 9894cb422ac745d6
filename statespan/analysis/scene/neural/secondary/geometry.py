"""Cross-run distances between bindings, as seen in flashes and as held in delays."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from statespan.analysis.estimators import crossnobis
from statespan.analysis.estimators.scaling import whitened
from statespan.analysis.scene.neural.contrasts import memory_weights, regression_weights, transition_weights
from statespan.analysis.scene.neural.design import PlayedScenes
from statespan.analysis.scene.neural.epoched_visit import EpochedVisit
from statespan.analysis.scene.neural.evidence import scene_model


class Signal(NamedTuple):
    """The (epochs, channels, times) from which each part of a binding's pattern is estimated."""

    carriers: np.ndarray
    keys: np.ndarray
    bindings: np.ndarray


class BindingDistances:
    """Distances between bindings at one lock, in any signal that has its epochs."""

    def __init__(self, visit: EpochedVisit, lock: str) -> None:
        self._visit, self.lock = visit, lock
        self._epochs = visit.epochs(lock, visit.settings.signal)
        self._weights = _regression_weights(visit, lock, self._epochs.rows) if len(self._epochs.rows) else []
        self.runs = [
            run
            for run in np.unique(self._epochs.runs)
            if all(np.linalg.norm(part[self._epochs.runs == run]) > 0 for part in self._weights)
        ]

    @cached_property
    def sensors(self) -> Signal:
        """The whitened sensors, or an agent's units."""
        return self._signal(self._epochs.data, self._visit.scaled_for_distances)

    @cached_property
    def eyes(self) -> Signal:
        """The whitened eye channels."""
        data = self._visit.epochs(self.lock, "eyes").data
        return self._signal(data, partial(whitened, types=np.arange(data.shape[1])))

    @cached_property
    def agent_state(self) -> Signal:
        """What the agent really held, in place of channels."""
        return self._signal(_agent_state(self._visit.design)[self._epochs.rows, :, None], np.asarray)

    def distances(self, signal: Signal, runs: list[int]) -> np.ndarray:
        """Return (times, pairs) across these runs."""
        if self._weights:
            return _between_estimates(signal, self._weights, [self._epochs.runs == run for run in runs])
        used = np.isin(self._epochs.runs, runs)
        visible = self._visit.design.flash_visible[self._epochs.rows[used]]
        return _between_flashes(signal.bindings[used], visible, self._epochs.runs[used])

    def _signal(self, data: np.ndarray, scale: Callable[[np.ndarray], np.ndarray]) -> Signal:
        whole = scale(data)
        if self.lock == "flash":
            return Signal(whole, whole, whole)
        # A binding is hidden about once a run, so all else that the epoch holds would drown its pattern.
        # The model that removes it knows nothing of which carrier hides which key.
        model = scene_model(self._visit, self._epochs, "visible").forward
        fitted = np.tensordot(model.predictors, model.patterns(data), 1)
        return Signal(whole, whole, scale(data - fitted))


def _regression_weights(visit: EpochedVisit, lock: str, rows: np.ndarray) -> list[np.ndarray]:
    """Return the weights of carriers, keys and bindings; none where each epoch shows just one binding."""
    design = visit.design
    if lock != "flash":
        # Carriers are shown in every scene, so only the key's and the binding's parts are memory.
        carriers = design.held.sum(axis=2)
        return [
            transition_weights(design, rows, [carriers], [design.earlier(carriers, 1)])[0],
            *(memory_weights(design, rows, test, visit.settings) for test in ("item", "relational")),
        ]
    visible, runs = design.flash_visible, design.flashes["run"].to_numpy()
    if visible.sum(axis=(1, 2)).max() == 1:
        return []
    return [
        regression_weights([table], [], rows, runs)[0] for table in (visible.sum(2), visible.sum(1), visible)
    ]


def _between_flashes(data: np.ndarray, visible: np.ndarray, runs: np.ndarray) -> np.ndarray:
    bindings = visible.reshape(len(visible), -1).argmax(axis=1)
    shown = np.isin(np.arange(visible[0].size), bindings)
    first, second = np.triu_indices(len(shown), 1)
    distances = np.full((data.shape[2], len(first)), np.nan)
    distances[:, shown[first] & shown[second]] = crossnobis(data, bindings, runs)
    return distances


def _between_estimates(signal: Signal, weights: list[np.ndarray], folds: list[np.ndarray]) -> np.ndarray:
    """Where an epoch holds several bindings, estimate each one's pattern in each run by regression."""
    n_items = weights[0].shape[1]
    patterns = []
    for fold in folds:
        # The weights give one coefficient pooled over runs and levels; this run's share is scaled up.
        carriers, keys, bindings = (
            np.tensordot(part[fold], data[fold], (0, 0))
            * ((n_items - 1) ** (part.ndim - 1) * np.square(part).sum() / np.square(part[fold]).sum())
            for part, data in zip(weights, signal, strict=True)
        )
        patterns.append((carriers[:, None] + keys + bindings).reshape(-1, *keys.shape[1:]))
    fold_labels, conditions = np.divmod(np.arange(len(folds) * n_items**2), n_items**2)
    return crossnobis(np.concatenate(patterns), conditions, fold_labels)


def really_held(design: PlayedScenes) -> np.ndarray:
    """Return (scenes, carriers + 1, keys): flags for what an agent says it holds. The last carrier is unknown."""
    n_items = design.held.shape[1]
    state = np.zeros((len(design.scenes), n_items + 1, n_items))
    for table, text in zip(state, design.scenes["remembered"], strict=True):
        for carrier, _, key in (pair.partition(":") for pair in text.split() if ":" in pair):
            table[-1 if carrier == "?" else int(carrier), int(key)] = 1
    return state


def _agent_state(design: PlayedScenes) -> np.ndarray:
    """Return (scenes, features): a flag for each key and each binding that the agent really held."""
    state = really_held(design)
    return np.hstack([state.max(axis=1), state[:, :-1].reshape(len(state), -1)])
