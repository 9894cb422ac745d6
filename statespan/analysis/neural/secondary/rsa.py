"""One visit's RSA: distances between bindings over time, and how well models fit them."""

from functools import partial
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np

from statespan.analysis.neural.epochs import Person
from statespan.analysis.neural.secondary.geometry import Geometry
from statespan.analysis.neural.secondary.rsa_models import factor_variances, fill_missing, fixed_models
from statespan.errors import StateSpanError

KINDS = {"seen": ("flash",), "held": ("delay", "ping")}
MAX_MISSING_PAIRS = 0.5


def analyse(person: Person, stem: Path, synthetic: bool) -> dict[str, Any]:
    n_items, method = person.protocol.design.n_items, person.settings.secondary.rsa_comparison
    carriers, keys = np.divmod(np.arange(n_items**2), n_items)
    save = partial(_save, stem=stem, patterns={"carrier": carriers, "key": keys}, synthetic=synthetic)
    result: dict[str, Any] = {}
    for kind, locks in KINDS.items():
        geometries, courses = [], []
        for lock in locks:
            geometry = Geometry(person, lock)
            if len(geometry.runs) < 2 or not _mostly_known(
                found := geometry.distances(geometry.sensors, geometry.runs)
            ):
                continue
            save(lock, found, {"time": person.epochs(lock).times})
            variances = factor_variances(fill_missing(found, n_items), n_items)
            result |= {f"rsa {kind} {factor}/{lock}": course[None] for factor, course in variances.items()}
            geometries.append(geometry)
            courses.append(found)
        if not geometries:
            continue
        models = dict(fixed_models(n_items, person.protocol.sizes))
        if kind == "held" and (person.design.scenes["remembered"] != "").any():
            models["agent state"] = _mean(
                [each.distances(each.agent_state, each.runs) for each in geometries], n_items
            )
        save(f"{kind}Models", np.array(list(models.values())), {"model": np.array(list(models))})
        result[f"rsa {kind}"] = observed = _mean(courses, n_items)
        fits = {name: _fit(observed, model, method) for name, model in models.items()}
        if person.runs[0].eye_names:
            fits["gaze"] = _gaze_fit(geometries, n_items, method)
        result[f"rsa {kind} fits"] = [
            {"model": name, "value": fit} for name, fit in fits.items() if np.isfinite(fit)
        ]
    if not result:
        raise StateSpanError("too few bindings occur in two or more runs.")
    return result


def _mostly_known(distances: np.ndarray) -> bool:
    return bool(np.isnan(distances).mean() <= MAX_MISSING_PAIRS)


def _mean(courses: list[np.ndarray], n_items: int) -> np.ndarray:
    return fill_missing(np.vstack(courses), n_items).mean(axis=0)


def _gaze_fit(geometries: list[Geometry], n_items: int, method: str) -> float:
    """Compare the eyes in half of the runs with the sensors in the others, since the two share their noise."""
    runs = sorted(set.intersection(*(set(each.runs) for each in geometries)))
    if len(runs) < 4:
        return np.nan
    fits = []
    for ours, theirs in permutations((runs[::2], runs[1::2])):
        sensors = [each.distances(each.sensors, ours) for each in geometries]
        eyes = [each.distances(each.eyes, theirs) for each in geometries]
        if not all(map(_mostly_known, sensors + eyes)):
            return np.nan
        fits.append(_fit(_mean(sensors, n_items), _mean(eyes, n_items), method))
    return float(np.mean(fits))


def _fit(observed: np.ndarray, model: np.ndarray, method: str) -> float:
    from rsatoolbox.rdm import RDMs, compare

    return compare(RDMs(model[None]), RDMs(observed[None]), method).item() if np.ptp(model) else np.nan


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
