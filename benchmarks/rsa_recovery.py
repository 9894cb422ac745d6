"""Is the binding model's advantage found when planted, and only then?

    python benchmarks/rsa_recovery.py [--quick]

Simulated people play `scene-short`, and their continuous EEG goes through the real preprocessing and
RSA. Every study has its own eight people, on seeds fixed in advance. All data are synthetic.
"""

import argparse
import sys
from itertools import groupby

import numpy as np
import pandas as pd
from scipy import stats
from threadpoolctl import threadpool_limits

from statespan.analysis.neural.preprocessing import prepare_person
from statespan.analysis.neural.recorded import RecordedRun
from statespan.analysis.neural.secondary import rsa
from statespan.analysis.neural.secondary.group import group_course
from statespan.experiment.offline import play_offline
from statespan.hardware.head import simulate_recording
from statespan.protocols.catalogue import read_protocol

PEOPLE, LEAD_IN = 8, 4.0
EFFECTS = ("seen binding", "held binding", "held key")
# name -> the truth, changes to the simulation, and the effects that are planted
BRAINS = {
    "item; carriers and keys just add": ("item", {"seen_binding_gain": 0}, ("held key",)),
    "trace": ("trace", {}, ("seen binding",)),
    "item": ("item", {}, ("seen binding", "held key")),
    "binding": ("binding", {}, EFFECTS),
}
N_ABSENT = sum(len(EFFECTS) - len(planted) for _, _, planted in BRAINS.values())


def simulated_person(protocol, truth, seed, played=None, **changes):
    """Return the preprocessed EEG of somebody who watched `played`: by default the reasoner's visit."""
    settings, runs = protocol.simulation.model_copy(update=changes), []
    played = played or play_offline(protocol, "reasoner", seed)
    for run, group in groupby(played, lambda event: event.attempt.run):
        events = list(group)
        rows = [(e.time - events[0].time + LEAD_IN, row) for e in events for row in e.marker.rows()]
        table = pd.DataFrame([{"onset": onset} | row for onset, row in rows])
        runs.append(RecordedRun(run, simulate_recording(rows, settings, truth, "eeg", seed, run), table))
    return prepare_person(runs, protocol)


def courses(person):
    result = {f"times/{lock}": person.epochs(lock).times for lock in ("flash", "delay", "ping")}
    for kind in rsa.KINDS:
        result |= rsa.factor_courses(rsa.sensor_distances(person, kind), kind, person.protocol.design.n_items)
    return result


def study(protocol, number):
    """Return each brain's tests, for the same eight schedules."""
    seeds = range(number * PEOPLE, (number + 1) * PEOPLE)
    visits = {seed: play_offline(protocol, "reasoner", seed) for seed in seeds}
    tests = {}
    for name, (truth, changes, _) in BRAINS.items():
        people = {
            str(seed): [courses(simulated_person(protocol, truth, seed, played, **changes))]
            for seed, played in visits.items()
        }
        tests[name] = {effect: group_course(people, f"rsa {effect}", protocol.analysis) for effect in EFFECTS}
    print(f"Study {number + 1} done", file=sys.stderr)
    return tests


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one study in place of 20")
    n_studies = 1 if parser.parse_args().quick else 20
    protocol, wrong = read_protocol("scene-short"), False
    every = [study(protocol, number) for number in range(n_studies)]
    print(f"{'truth':33} {'effect':12} planted  significant  mean variance (standard error)")
    for name, (_, _, planted) in BRAINS.items():
        studies = [tests[name] for tests in every]
        for effect in EFFECTS:
            hits = sum(each[effect].fired for each in studies)
            values = np.concatenate([each[effect].course.people.mean(axis=1) for each in studies])
            truth, share = "yes" if effect in planted else "no", f"{hits} of {n_studies}"
            print(
                f"{name:33} {effect:12} {truth:7}  {share:11}  {values.mean():.4f} ({stats.sem(values):.4f})"
            )
            too_many = stats.binomtest(hits, n_studies, 0.05, "greater").pvalue < 0.05 / N_ABSENT
            wrong |= hits < 0.85 * n_studies if effect in planted else too_many
    if wrong:
        sys.exit("The advantage was missed too often, or found too often where there is none.")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
