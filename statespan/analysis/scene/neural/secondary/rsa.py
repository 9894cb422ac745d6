"""One visit's RSA: distances between bindings over time, and how well models fit them."""

from functools import partial
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd

from statespan.analysis.estimators.models import model_fit
from statespan.analysis.inference.courses import TimeCourse
from statespan.analysis.scene.neural.epoched_visit import EpochedVisit
from statespan.analysis.scene.neural.results import Courses, Geometry
from statespan.analysis.scene.neural.secondary.geometry import BindingDistances, Signal
from statespan.analysis.scene.neural.secondary.rsa_models import (
    FACTORS,
    factor_variances,
    fill_missing,
    fixed_models,
)
from statespan.errors import StateSpanError

KINDS = {"seen": ("flash",), "held": ("delay", "ping")}
MAX_MISSING_PAIRS = 0.5
Distances = dict[str, dict[BindingDistances, np.ndarray]]  # by kind and by lock, (times, pairs)


def analyse(visit: EpochedVisit, stem: Path, synthetic: bool) -> dict[str, Geometry]:
    """Return the geometry of "seen" and of "held" bindings, and save the matrices under `stem`."""
    found = find_distances(visit)
    save_distances(visit, found, stem, synthetic)
    return fit_geometry(visit, found)


def find_distances(visit: EpochedVisit) -> Distances:
    """Return the distances of "seen" and of "held" bindings, where there are the data for them."""
    if found := {kind: each for kind in KINDS if (each := sensor_distances(visit, kind))}:
        return found
    raise StateSpanError("too few bindings occur in two or more runs.")


def fit_geometry(visit: EpochedVisit, found: Distances) -> dict[str, Geometry]:
    """Return each kind's factors over time, its mean distances, and how well the models fit those."""
    result = {}
    for kind, each in found.items():
        observed = _mean(list(each.values()), visit.protocol.design.n_items)
        result[kind] = Geometry(
            factor_courses(visit, each), observed, _fits(visit, kind, observed, list(each))
        )
    return result


def save_distances(
    visit: EpochedVisit, found: Distances, stem: Path, synthetic: bool, axis: str = "time"
) -> None:
    """Save each lock's matrices and the fixed models under `stem`. `axis` names what the matrices run over."""
    n_items = visit.protocol.design.n_items
    carriers, keys = np.divmod(np.arange(n_items**2), n_items)
    save = partial(_save, stem=stem, patterns={"carrier": carriers, "key": keys}, synthetic=synthetic)
    for each in found.values():
        for geometry, distances in each.items():
            save(geometry.lock, distances, {axis: visit.epochs(geometry.lock).times})
    models = fixed_models(n_items, visit.protocol.sizes, visit.protocol.has_places)
    save("models", np.array(list(models.values())), {"model": np.array(list(models))})


def sensor_distances(visit: EpochedVisit, kind: str) -> dict[BindingDistances, np.ndarray]:
    """Return (times, pairs) at each lock that has the data for it."""
    geometries = [BindingDistances(visit, lock) for lock in KINDS[kind]]
    found = {each: each.distances(each.sensors, each.runs) for each in geometries if len(each.runs) > 1}
    return {geometry: distances for geometry, distances in found.items() if _mostly_known(distances)}


def factor_courses(visit: EpochedVisit, found: dict[BindingDistances, np.ndarray]) -> Courses:
    """Return the variance of carriers, keys and bindings over time, from each lock's (times, pairs) distances."""
    n_items = visit.protocol.design.n_items
    by_lock = {
        each.lock: factor_variances(fill_missing(distances, n_items), n_items)
        for each, distances in found.items()
    }
    return {
        factor: TimeCourse.joined(
            [TimeCourse.of(own[factor], visit.epochs(lock).times, lock) for lock, own in by_lock.items()]
        )
        for factor in FACTORS
    }


def _mostly_known(distances: np.ndarray) -> bool:
    return bool(np.isnan(distances).mean() <= MAX_MISSING_PAIRS)


def _mean(courses: list[np.ndarray], n_items: int) -> np.ndarray:
    return fill_missing(np.vstack(courses), n_items).mean(axis=0)


def _fits(
    visit: EpochedVisit, kind: str, observed: np.ndarray, geometries: list[BindingDistances]
) -> pd.DataFrame:
    n_items, method = visit.protocol.design.n_items, visit.settings.secondary.rsa_comparison
    models = fixed_models(n_items, visit.protocol.sizes, visit.protocol.has_places)
    fits = {name: _fit(observed, model, method) for name, model in models.items()}
    if visit.eye_names:
        fits["gaze"] = _fit_across_halves({each: each.eyes for each in geometries}, n_items, method)
    if kind == "held" and (visit.design.scenes["remembered"] != "").any():
        fits["agent state"] = _fit_across_halves(
            {each: each.agent_state for each in geometries}, n_items, method
        )
    return pd.DataFrame({"model": list(fits), "value": list(fits.values())}).dropna()


def _fit_across_halves(model: dict[BindingDistances, Signal], n_items: int, method: str) -> float:
    """Compare a measured model in half of the runs with the sensors in the others.

    In the same runs the two would share noise, and the chance make-up of the scenes, and so fit unduly.
    """
    runs = sorted(set.intersection(*(set(geometry.runs) for geometry in model)))
    if len(runs) < 4:
        return np.nan
    fits = []
    for ours, theirs in permutations((runs[::2], runs[1::2])):
        observed = [geometry.distances(geometry.sensors, ours) for geometry in model]
        predicted = [geometry.distances(signal, theirs) for geometry, signal in model.items()]
        if not all(map(_mostly_known, observed + predicted)):
            return np.nan
        fits.append(_fit(_mean(observed, n_items), _mean(predicted, n_items), method))
    return float(np.mean(fits))


def _fit(observed: np.ndarray, model: np.ndarray, method: str) -> float:
    return model_fit(observed[None], model, method).item() if np.ptp(model) else np.nan


def _save(
    label: str,
    distances: np.ndarray,
    rows: dict[str, np.ndarray],
    stem: Path,
    patterns: dict[str, np.ndarray],
    synthetic: bool,
) -> None:
    from rsatoolbox.rdm import RDMs

    path = Path(f"{stem}_desc-{label}_rdms.h5")
    path.unlink(missing_ok=True)
    RDMs(distances, "crossnobis", {"synthetic": synthetic}, rows, dict(patterns)).save(str(path), "hdf5")
