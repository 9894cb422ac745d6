"""How strongly each epoch expresses the pattern of each key and of each binding, learnt from other runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from statespan.analysis.estimators.forward import Fit, ForwardModel, centre_within, channels_last, project
from statespan.analysis.scene.neural.design import double_centre, place_directions
from statespan.analysis.scene.neural.epoched_visit import EpochedVisit, LockedEpochs

# In epochs' worth of prior belief that a pattern is zero. There are many bindings, and each is seen seldom.
ITEM_RIDGE, BINDING_RIDGE = 1.0, 10.0


@dataclass(frozen=True)
class Evidence:
    """Evidence in standard deviations of the noise. Places have no binding patterns, and so no carriers here."""

    keys: np.ndarray  # (epochs, keys, times)
    bindings: np.ndarray  # (epochs, carriers, keys, times)
    rows: np.ndarray

    def of(self, test: str) -> np.ndarray:
        """Return the keys for the item test. Every other contrast is about bindings."""
        return self.keys if test == "item" else self.bindings


@dataclass(frozen=True)
class SceneModel:
    """A forward model whose first predictors are the keys and the bindings whose patterns are wanted."""

    forward: ForwardModel
    n_items: int
    places: bool

    @classmethod
    def of(
        cls, wanted: np.ndarray, others: list[np.ndarray], epochs: LockedEpochs, places: bool
    ) -> "SceneModel":
        """Return the model of (epochs, carriers, keys) `wanted`, beside (epochs, k) other predictors."""
        n_epochs, n_items, _ = wanted.shape
        bindings = double_centre(wanted).reshape(n_epochs, n_items**2)[:, : 0 if places else None]
        predictors = np.hstack([wanted.sum(1), bindings, *others])
        ridge = np.full(predictors.shape[1], ITEM_RIDGE)
        ridge[n_items : n_items + bindings.shape[1]] = BINDING_RIDGE
        return cls(
            ForwardModel(centre_within(predictors, epochs.runs), ridge, epochs.noise_floor), n_items, places
        )

    def families(self, patterns: np.ndarray) -> list[np.ndarray]:
        """Return the keys' (keys, times, channels) patterns and, for gratings, the bindings'."""
        keys = patterns[: self.n_items]
        if self.places:  # neighbouring places are alike, so two patterns are learnt in place of six
            ring = place_directions(self.n_items)
            return [np.tensordot(ring @ ring.T * 2 / self.n_items, keys, 1)]
        return [keys - keys.mean(axis=0), patterns[self.n_items : self.n_items + self.n_items**2]]

    def filters(self, fit: Fit, ignored: Sequence[np.ndarray] = ()) -> list[np.ndarray]:
        """Return a fit's filters for each of the `families`, blind to the `ignored` (2, channels) fields."""
        return [fit.filters(family, ignored) for family in self.families(fit.patterns)]

    def fold_filters(
        self, epochs: LockedEpochs, shrinkage: float, ignored: Sequence[np.ndarray] = ()
    ) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
        """Yield each run's (epochs,) flags, and the `filters` from the other runs."""
        for fold, fit in self.forward.fit_without_each(channels_last(epochs.data), epochs.runs, shrinkage):
            yield fold, self.filters(fit, ignored)

    def evidence(
        self, epochs: LockedEpochs, shrinkage: float, ignored: Sequence[np.ndarray] = ()
    ) -> Evidence:
        """Return the evidence in the epochs that this model describes, leaving out each run in turn."""
        parts = [self._projected(part, shrinkage, ignored) for part in epochs.parts()]
        return _split(np.concatenate(parts, axis=-1), self.n_items, epochs.rows)

    def _projected(self, epochs: LockedEpochs, shrinkage: float, ignored: Sequence[np.ndarray]) -> np.ndarray:
        data = channels_last(epochs.data)
        evidence = np.zeros((len(data), self.n_items + self.n_items**2 * (not self.places), data.shape[1]))
        for fold, filters in self.fold_filters(epochs, shrinkage, ignored):
            evidence[fold] = project(data[fold], np.concatenate(filters))
        return evidence


def scene_model(visit: EpochedVisit, epochs: LockedEpochs, patterns: str) -> SceneModel:
    """Return the model of delay or ping epochs whose wanted patterns are the "visible" or the "hidden" keys'."""
    design = visit.design
    wanted, other = (
        (design.hidden, design.visible) if patterns == "hidden" else (design.visible, design.hidden)
    )
    previous = design.earlier(design.held, 1, within_episode=False)
    others = [other.sum(1), design.held.sum(2), previous.sum(1), previous.sum(2)]
    return SceneModel.of(
        wanted[epochs.rows], [table[epochs.rows] for table in others], epochs, visit.protocol.has_places
    )


def flash_model(visit: EpochedVisit, epochs: LockedEpochs, localiser: bool = False) -> SceneModel:
    """Return the model of the epochs after visible flashes, in the main task or in the localiser."""
    visible = (visit.design.localiser_visible if localiser else visit.design.flash_visible)[epochs.rows]
    return SceneModel.of(visible, [visible.sum(2)], epochs, visit.protocol.has_places)


def evidence_for(
    visit: EpochedVisit, lock: str, signal: str, patterns: str, gaze: Sequence[np.ndarray] = ()
) -> Evidence:
    """Return the evidence after a delay or ping. The `gaze` fields are ignored where the signal has them."""
    epochs, shrinkage = visit.epochs(lock, signal), visit.settings.shrinkage
    ignored = gaze if signal == "voltage" else ()
    if patterns != "localiser":
        return scene_model(visit, epochs, patterns).evidence(epochs, shrinkage, ignored)
    localiser = visit.epochs("localiser", signal)
    model = flash_model(visit, localiser, localiser=True)
    filters = model.filters(model.forward.fit(channels_last(localiser.data), shrinkage), ignored)
    return _split(project(channels_last(epochs.data), np.concatenate(filters)), model.n_items, epochs.rows)


def pattern_strength(epochs: LockedEpochs, model: SceneModel) -> np.ndarray:
    """Return (families, channels): the mean square of the key and of any binding patterns, over the variance.

    Patterns from alternate runs are multiplied, so noise adds nothing on average.
    """
    data = channels_last(epochs.data)
    odd = np.unique(epochs.runs, return_inverse=True)[1] % 2 == 1
    first, second = (model.families(model.forward.patterns(data, half)) for half in (odd, ~odd))
    strength = np.array([(a * b).mean(axis=(0, 1)) for a, b in zip(first, second, strict=True)])
    variance = data.var(axis=0).mean(axis=0)
    return np.divide(strength, variance, out=np.zeros_like(strength), where=variance > 0)


def _split(evidence: np.ndarray, n_items: int, rows: np.ndarray) -> Evidence:
    bindings = evidence[:, n_items:].reshape(
        len(rows), evidence.shape[1] // n_items - 1, n_items, evidence.shape[2]
    )
    return Evidence(evidence[:, :n_items], bindings, rows)
