"""Both tasks against llama-server. The model is too weak to reason: this tests the plumbing alone."""

import json
import os
import socket
import subprocess
import time
from contextlib import suppress
from http.client import HTTPConnection

import pytest

from statespan.experiment.agents.llm.cost import prompt_tokens
from statespan.stimuli.prompts.prompt import Prompt, conforms
from tests.llm_studies import logged, make_study, responses, simulate

SCENE = """
task = "scene"
[design]
runs = 1
repeats = 1
cells = [[1, 0.5], [0.75, 0.5]]
mean_transitions = 1
"""
PLACES = SCENE + 'keys = "places"\n[queries]\nmid_episode_share = 0.5\n'
WORKSPACE = """
task = "workspace"
[design]
regimes = ["stable"]
overlaps = [0.5]
seeds = 2
[world]
templates = ["vault"]
depth = 2
chains = 1
transitions = 1
block = 2
[harness]
capacity = 4
"""

pytestmark = pytest.mark.slow


def is_ready(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    with suppress(OSError):
        connection.request("GET", "/health")
        with connection.getresponse() as response:
            connection.close()
            return response.status == 200
    return False


@pytest.fixture(scope="module")
def llama_log(tmp_path_factory):
    return tmp_path_factory.mktemp("llama") / "server.log"


def calls_served(log):
    return log.read_text(encoding="utf-8", errors="replace").count("processing task")


@pytest.fixture(scope="module")
def llama_url(llama_log):
    program, model = (os.environ.get(name) for name in ("STATESPAN_LLAMA_SERVER", "STATESPAN_TEST_MODEL"))
    if not (program and model):
        pytest.skip('no model server: run eval "$(.ci/model-server)" first')
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --offline --threads 1 --parallel 1 --ctx-size 2048".split()
    log = llama_log
    with log.open("wb") as out, subprocess.Popen([program, "-m", model, *options], stderr=out) as process:
        try:
            deadline = time.monotonic() + 120
            while not is_ready(port):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text(encoding="utf-8")
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


@pytest.mark.parametrize("protocol", [SCENE, PLACES, WORKSPACE], ids=["scene", "places", "workspace"])
def test_a_real_model_plays_and_passes_the_audit(protocol, llama_url, tmp_path, cli, monkeypatch):
    monkeypatch.setenv("STATESPAN_API_KEY", "")
    study = make_study(tmp_path, protocol, concurrency=1, temperature=0, max_tokens=200, state_slots=1)
    cli(*simulate(study, llama_url))
    calls = logged(study)
    assert len(responses(study)) == 2 + sum(call.turn > 0 for call in calls)
    assert responses(study).answer.notna().all()
    for call in calls:
        schema = call.parameters["response_format"]["json_schema"]["schema"]
        assert call.failure == "truncated" or conforms(call.reply_object(), schema)
    assert len({call.model_id for call in calls} - {""}) == 1
    estimate = sum(prompt_tokens(Prompt("", *(m["content"] for m in call.messages), {})) for call in calls)
    assert estimate == pytest.approx(sum(call.prompt_tokens for call in calls), rel=0.25)
    audit = json.loads(cli("audit", study.root, "--json"))
    assert (audit["passed"], audit["prompts"]) == (True, len(calls))


def test_a_run_stops_at_its_caps_and_resumes_with_no_call_repeated(
    llama_url, llama_log, tmp_path, cli, monkeypatch
):
    monkeypatch.setenv("STATESPAN_API_KEY", "")
    study = make_study(tmp_path, WORKSPACE, concurrency=2, temperature=0, max_tokens=200)
    with study.protocol_paths()["tiny"].open("a", encoding="utf-8") as protocol:
        protocol.write("extra = {top_k = 5}\n")
    before = calls_served(llama_log)
    assert "Stopped at the cap" in cli(*simulate(study, llama_url, "--max-calls", 1), fails=True)
    assert len(logged(study)) == calls_served(llama_log) - before == 1
    assert "Stopped at the cap" in cli(*simulate(study, llama_url, "--max-tokens", 1900), fails=True)
    assert 0 < sum(call.prompt_tokens + call.reply_tokens for call in logged(study)[1:]) <= 1900
    cli(*simulate(study, llama_url))
    assert len({call.place for call in logged(study)}) == calls_served(llama_log) - before == 4
    assert "Passed" in cli("audit", study.root)


def test_a_model_that_takes_no_pictures_says_so(llama_url, tmp_path, cli, monkeypatch):
    monkeypatch.setenv("STATESPAN_API_KEY", "")
    study = make_study(tmp_path, PLACES, images=True, retries=0)
    said = cli(*simulate(study, llama_url), fails=True)
    assert "image input is not supported" in said and "must take pictures" in said
    assert not logged(study)
