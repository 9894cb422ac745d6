"""The statistics and the words of lesions, on invented trials."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from statespan.analysis.scene.lesions.output import describe_lesions, write_lesions
from statespan.analysis.scene.lesions.summary import MEASURES, predict_errors, summarise_lesions
from statespan.analysis.scene.lesions.trials import EVIDENCE
from statespan.dataset.study.lesions import LESIONS


def invented(seed=0, lesion_effect=0.0, trial_effect=0.0, networks=8, agent="network"):
    """The retained lesion lowers the evidence and the odds of a right answer. So may a trial's own evidence."""
    rng = np.random.default_rng(seed)
    levels = {"participant_id": range(networks), "lesion": LESIONS, "trial": range(40)}
    trials = pd.MultiIndex.from_product(levels.values(), names=list(levels)).to_frame(index=False)
    loss, own = lesion_effect * (trials["lesion"] == "retained"), rng.standard_normal(len(trials))
    correct = 1 - loss + trial_effect * own + rng.standard_normal(len(trials)) > 0
    trials = trials.assign(**dict.fromkeys(MEASURES, own - loss), agent=agent, protocol="scene-places")
    return trials.assign(correct=correct.astype(int))


def test_the_null_is_the_mean_of_shuffles_within_each_lesion():
    trials, rng = invented(lesion_effect=2, trial_effect=1, networks=1), np.random.default_rng(0)
    found = predict_errors(trials, "evidence")
    shuffled = [trials.groupby("lesion")["evidence"].transform(rng.permutation) for _ in range(200)]
    assert found.auc.estimate == pytest.approx(roc_auc_score(trials["correct"], trials["evidence"]))
    assert found.null == pytest.approx(
        np.mean([roc_auc_score(trials["correct"], each) for each in shuffled]), abs=0.01
    )


def test_what_the_lesion_alone_predicts_is_not_credited_to_the_trials():
    found = [predict_errors(invented(seed, lesion_effect=2), "evidence") for seed in range(20)]
    assert min(each.auc.estimate for each in found) > 0.6
    assert sum(each.above_null.p <= 0.05 for each in found) <= 3


def test_evidence_that_drives_the_answer_beats_the_null():
    found = predict_errors(invented(lesion_effect=2, trial_effect=1), "evidence")
    assert found.above_null.mean.estimate > 0.05
    assert found.above_null.p < 0.01


@pytest.mark.parametrize("effect", [0, 2])
def test_retained_is_set_against_matched(effect):
    (summary,) = summarise_lesions(invented(lesion_effect=effect))
    found = summary.retained_minus_matched["evidence"]
    assert found.mean.estimate == pytest.approx(-effect, abs=0.25)
    assert (found.p < 0.05) == bool(effect)


@pytest.mark.parametrize(
    ("trials", "said"),
    [
        (invented(networks=3), "With fewer than 6 networks"),
        (invented(networks=1), "This is one network"),
        (invented(networks=2, agent="network:$a$.safetensors"), "This is one network"),
        (invented(networks=2).assign(correct=1), "not estimable"),
        (invented(networks=2).assign(**dict.fromkeys(EVIDENCE, np.nan)), "no evidence to read"),
    ],
)
def test_what_cannot_be_concluded_is_said(trials, said, tmp_path):
    summaries = summarise_lesions(trials)
    assert said in describe_lesions(summaries[0])
    write_lesions(tmp_path, trials, summaries)
    assert "synthetic data" in (tmp_path / "lesions.svg").read_text(encoding="utf-8")


def test_an_aucs_interval_stays_in_its_range():
    trials = invented(trial_effect=3, networks=2)
    trials.loc[trials["participant_id"] == 0, "evidence"] *= -1
    assert predict_errors(trials, "evidence").auc.interval == (0, 1)


def test_the_aucs_come_with_their_caution():
    assert "in a network with no bindings" in describe_lesions(summarise_lesions(invented())[0])
