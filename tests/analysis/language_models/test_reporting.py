import json
import shutil

import pandas as pd
import pytest

from statespan.analysis.language_models.audit import failed_audits
from statespan.analysis.language_models.reporting import analyse_language_models
from statespan.analysis.loading import load_study
from statespan.workers import Workers
from tests.chat_server import completion, kind_of
from tests.llm_studies import BOTH_TASKS, SCENE, WORKSPACE, log_paths, logged, make_study, set_llm, simulate

MARKUP = "<script>alert(1)</script>"


def report_of(study):
    return analyse_language_models(load_study(study, Workers()))


@pytest.mark.slow
def test_the_report_gives_the_failure_rate_and_shows_replies_as_text(server, tmp_path, cli):
    study = make_study(tmp_path, WORKSPACE)
    reply = completion(f"{MARKUP}\ud800", model=MARKUP)
    server.script = lambda _, request: (
        reply if kind_of(request) == "answer" else completion("{", "length", MARKUP)
    )
    cli(*simulate(study, server.url))
    cli("analyze", study.root)
    results = json.loads((study.derivatives / "results.json").read_text(encoding="utf-8"))["language_models"]
    totals = results["agents"]["llm:small:1b"]
    assert [totals[name] for name in ("calls", "malformed", "truncated", "failure_rate")] == [12, 3, 9, 1]
    assert (totals["prompt_tokens"], totals["reply_tokens"], results["audit"]["passed"]) == (1200, 120, True)
    assert pd.read_csv(study.derivatives / "episodes.tsv", sep="\t").correct.tolist() == [0, 0, 0]
    page = (study.derivatives / "report.html").read_text(encoding="utf-8")
    assert page.count("<li>100") == 1, "one warning"
    assert "100.0% of the replies" in page and "&lt;script&gt;alert" in page and MARKUP not in page


def test_a_leak_or_a_lost_log_withdraws_the_pass(server, tmp_path, cli):
    study = make_study(tmp_path, SCENE)
    cli(*simulate(study, server.url))
    assert (report_of(study).findings[0].verdict, report_of(study).warnings) == ("passed", [])
    log = log_paths(study)[0]
    log.write_bytes(log.read_bytes().replace(b"Which key does", b"Hint: 15, 45 or 75 for"))
    assert report_of(study).findings[0].verdict == "failed"
    assert report_of(study).warnings[0].startswith("Do not rely")
    shutil.rmtree(study.root / "sourcedata")
    assert report_of(study).findings[0].verdict == "withheld"


def test_only_the_model_whose_prompts_leaked_fails_the_audit(server, tmp_path, cli):
    study = make_study(tmp_path, SCENE)
    for agent in ("llm:a", "llm:b"):
        cli("simulate", study.root, "--agent", agent, "--endpoint", server.url)
    data, log = load_study(study, Workers()), log_paths(study)[1]
    assert failed_audits(data) == {}
    log.write_bytes(log.read_bytes().replace(b"Which key does", b"Hint: 15, 45 or 75 for"))
    assert {agent: "leak(s)" in reason for agent, reason in failed_audits(data).items()} == {"llm:b": True}
    log.unlink()
    assert "could not verify" in failed_audits(data)["llm:b"]
    shutil.rmtree(study.root / "sourcedata")
    assert set(failed_audits(data)) == {"llm:a", "llm:b"}


@BOTH_TASKS
def test_a_loss_after_a_slip_is_not_counted_as_an_error_of_memory(protocol, server, tmp_path, cli):
    study = make_study(tmp_path, protocol, concurrency=1)
    server.script = lambda number, _: None if number else completion("Let me see.")
    cli(*simulate(study, server.url, "--participants", 2))
    assert [(call.episode, call.kind != "answer") for call in logged(study) if call.failure] == [(0, True)]
    episodes = load_study(study, Workers()).episodes
    errors = report_of(study).results["language_models"]["agents"]["llm:small:1b"].errors["tiny"]
    slipped, *clean = episodes.error_type.fillna("won")
    assert (errors.episodes, errors.episodes_without_slip) == (6, 5)
    assert (errors.lost_with_slip, errors.won) == (slipped != "won", [slipped, *clean].count("won"))
    assert errors.errors_without_slip == {kind: clean.count(kind) for kind in set(clean) - {"won"}} != {}
    assert errors.accuracy_without_slip == clean.count("won") / 5


def test_participants_with_different_prompts_are_pointed_out(server, tmp_path, cli):
    study = make_study(tmp_path, SCENE)
    cli(*simulate(study, server.url))
    set_llm(study, paraphrase=2)
    cli(*simulate(study, server.url, "--seed", 2))
    assert "2 different [llm] tables" in report_of(study).warnings[0]
