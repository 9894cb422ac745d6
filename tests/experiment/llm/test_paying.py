"""Nothing is paid for that was not meant: the question, the dry run and the caps."""

import io
import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from statespan.cli import paying
from statespan.dataset.study.folder import Study
from statespan.experiment.agents.llm.allowance import Allowance, CapReached
from tests.chat_server import completion, error, guess
from tests.llm_studies import BOTH_TASKS, SCENE, WORKSPACE, logged, make_study, simulate


class Terminal(io.StringIO):
    def isatty(self):
        return True


def files(study):
    return {path: path.is_file() and path.read_bytes() for path in study.root.rglob("*")}


def tables(study):
    return {path.name: path.read_bytes() for path in study.root.glob("sub-*/beh/*.tsv")}


def canonical(requests):
    return sorted(json.dumps(request, sort_keys=True) for request in requests)


def tokens(study):
    return sum(call.prompt_tokens + call.reply_tokens for call in logged(study))


@pytest.mark.parametrize(
    ("typed", "options", "asks", "starts"),
    [
        ("n\n", [], True, False),
        ("\n", [], True, False),
        ("", [], True, False),
        ("y\n", [], True, True),
        ("n\n", ["--yes"], False, True),
        ("n\n", ["--max-calls", 5], False, True),
        ("n\n", ["--max-calls", 500], True, False),
        (None, [], False, True),
    ],
)
def test_a_large_run_is_asked_about_at_a_terminal(
    typed, options, asks, starts, server, tmp_path, cli, monkeypatch
):
    study, server.script, screen = make_study(tmp_path, WORKSPACE), lambda *_: error(401), Terminal()
    monkeypatch.setattr(paying, "LARGE_CALLS", 11)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdin", io.StringIO("n\n") if typed is None else Terminal(typed))
        patch.setattr(sys, "stderr", screen)
        cli(*simulate(study, server.url, *options), fails=True)
    assert ("That is about 12 calls" in screen.getvalue(), bool(server.requests)) == (asks, starts)
    assert not list(study.root.rglob("sub-*"))


@BOTH_TASKS
def test_a_dry_run_calls_nothing_and_writes_nothing(protocol, server, tmp_path, cli):
    study = make_study(tmp_path, protocol, concurrency=1)
    before = files(study)
    said = cli(*simulate(study, server.url, "--dry-run"))
    assert cli("simulate", study.root, "--agent", "llm:small:1b", "--dry-run") == said
    assert "would add 2 visit" in cli(
        "simulate", study.root, "--agent=oracle", "--participants=2", "--dry-run"
    )
    assert "no agent" in cli("simulate", study.root, "--agent", "orakel", "--dry-run", fails=True)
    assert files(study) == before and not server.requests
    cli(*simulate(study, server.url))
    assert f"about {len(server.requests)} calls" in said
    assert all(message["content"] in said for message in server.requests[0]["messages"])


def test_the_first_look_is_small(tmp_path, cli):
    study = Study.create(tmp_path / "study", ["workspace-first-look"])
    assert "about 48 calls" in cli("simulate", study.root, "--agent", "llm:any", "--dry-run")


@BOTH_TASKS
def test_the_cap_on_calls_holds_across_threads_and_visits_and_resumes(protocol, server, tmp_path, cli):
    whole, capped = (make_study(tmp_path / name, protocol, concurrency=3) for name in ("whole", "capped"))
    cli(*simulate(whole, server.url, "--participants", 2))
    expected, server.requests = server.requests, []
    arguments = simulate(capped, server.url, "--participants", 2, "--max-calls", 7)
    for sitting in range(1, (len(expected) - 1) // 7 + 1):
        said = cli(*arguments, fails=True)
        assert said.startswith("3 ") and "Stopped at the cap: --max-calls is 7" in said
        assert len(server.requests) == len(logged(capped)) == 7 * sitting
    cli(*arguments)
    assert canonical(server.requests) == canonical(expected)
    assert tables(capped) == tables(whole)
    assert "Passed" in cli("audit", capped.root)


def test_a_cap_that_is_just_enough_stops_nothing(server, tmp_path, cli):
    assert "Added 1" in cli(*simulate(make_study(tmp_path, WORKSPACE), server.url, "--max-calls", 12))


def test_the_cap_on_tokens_holds_when_every_reply_is_as_long_as_it_may_be(server, tmp_path, cli):
    def longest(_, request):
        status, body = completion(guess(request))
        return status, body | {"usage": {"prompt_tokens": 500, "completion_tokens": 10, "total_tokens": 5500}}

    study, server.script = make_study(tmp_path, SCENE, max_tokens=5000), longest
    said = cli(*simulate(study, server.url, "--participants", 2, "--max-tokens", 20_000), fails=True)
    assert tokens(study) == 16_500 and "3 call(s), of 16,500 tokens" in said


def test_tokens_that_a_server_does_not_count_are_charged_in_full(server, tmp_path, cli):
    study = make_study(tmp_path, SCENE, max_tokens=5000)
    server.script = lambda _, request: (200, completion(guess(request))[1] | {"usage": None})
    cli(*simulate(study, server.url, "--max-tokens", 14_000), fails=True)
    assert len(server.requests) == 2


def test_a_cap_too_small_for_one_call_says_so_and_leaves_no_participant(server, tmp_path, cli):
    study = make_study(tmp_path, SCENE)
    assert "the next call could take" in cli(*simulate(study, server.url, "--max-tokens", 100), fails=True)
    assert not server.requests and not list(study.root.rglob("sub-*"))
    assert "for language models" in cli("simulate", study.root, "--agent=oracle", "--max-calls=1", fails=True)


def test_a_call_waits_for_those_in_flight_and_learns_from_one_that_cost_more(tmp_path):
    allowance = Allowance(tmp_path / "ledger")
    allowance.start(None, 1000)
    first = allowance.reserve(600, patience=60)
    with ThreadPoolExecutor(1) as pool:
        second = pool.submit(allowance.reserve, 600, patience=60)
        allowance.settle(first, 600, used=100)
    assert second.result() == 600
    allowance.settle(600, expected=100, used=500)
    with pytest.raises(CapReached, match="could take 500"):
        allowance.reserve(100, patience=60)


@pytest.mark.slow
def test_the_cap_holds_across_processes_and_loses_no_call_in_flight(server, tmp_path, statespan):
    study, stopped = make_study(tmp_path, WORKSPACE, concurrency=1), threading.Event()
    ledger = Allowance(study.root / ".simulate-llm.allowance")

    def outlast_the_other_process(number, _):
        for _ in range(1200 if number == 0 else 0):
            if ledger.read().stopped:
                stopped.set()
                threading.Event().wait(1)
                break
            stopped.wait(0.1)

    server.script = outlast_the_other_process
    done = statespan(
        *simulate(study, server.url, "--participants=3", "--jobs=2", "--max-calls=15"), fails=True
    )
    assert done.returncode == 3 and stopped.is_set()
    assert len(server.requests) == len(logged(study)) == 15
    statespan(*simulate(study, server.url, "--participants=3"))
    assert len(set(canonical(server.requests))) == len(server.requests) == 36


def wait_for_the_stop(study):
    """Hold a call in flight until the command has decided to stop, and for a little longer."""
    ledger, never = Allowance(study.root / ".simulate-llm.allowance"), threading.Event()
    for _ in range(1200):
        if ledger.read().stopped:
            break
        never.wait(0.1)
    never.wait(1)


@pytest.mark.slow
def test_a_fault_in_one_process_loses_no_call_of_another(server, tmp_path, statespan):
    study = make_study(tmp_path, WORKSPACE, concurrency=1, retries=0)
    server.script = lambda number, _: error(429) if number else wait_for_the_stop(study)
    done = statespan(*simulate(study, server.url, "--participants=3", "--jobs=2"), fails=True)
    assert done.returncode == 1 and "HTTP 429" in done.stderr
    assert (len(server.requests), len(logged(study))) == (2, 1)


@pytest.mark.slow
def test_ctrl_c_loses_no_call_of_any_process(server, tmp_path):
    study = make_study(tmp_path, SCENE, concurrency=1)

    def press_with_two_in_flight(number, _):
        if number == 1:
            os.killpg(process.pid, signal.SIGINT)  # as a terminal does
        wait_for_the_stop(study)

    server.script = press_with_two_in_flight
    arguments = map(str, simulate(study, server.url, "--participants=3", "--jobs=2"))
    # A suite that runs in the background would pass on that it ignores Ctrl+C.
    command = ["env", "--default-signal=INT", sys.executable, "-m", "statespan", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        said = process.communicate(timeout=300)[1]
    assert process.returncode == 130 and "Waiting for the calls" in said and "Traceback" not in said
    assert len(server.requests) == len(logged(study)) == 2
