"""A model's bad replies are scored; a server's faults never are."""

import socket
import time

import pytest

from tests.chat_server import chat_server, completion, error, guess, kind_of
from tests.llm_studies import (
    BOTH_TASKS,
    SCENE,
    WORKSPACE,
    events,
    logged,
    make_study,
    responses,
    set_llm,
    simulate,
)

KEY = "sk-test-4f9c1d7e2b8a6053"
BAD_REPLIES = [
    (completion("I would say the second."), "malformed"),
    (completion('{"answer": '), "malformed"),
    (completion("[" * 100_000), "malformed"),
    (completion("[1, 2]"), "malformed"),
    (completion(None), "malformed"),
    (completion({"answer": "\ud800 nobody", "cited": []}), "invalid"),
    (completion({"answer": ["15"], "cited": []}), "invalid"),
    (completion({}), "invalid"),
    (completion('{"ans', "length"), "truncated"),
    (completion(None, refusal="I cannot help with that."), "refused"),
    (completion(None, "content_filter"), "refused"),
    (error(400, code="content_filter"), "refused"),
]


@BOTH_TASKS
def test_a_bad_reply_is_a_wrong_answer_with_its_reason_in_the_log(protocol, server, tmp_path, cli):
    study = make_study(tmp_path, protocol, concurrency=1)
    replies = iter(reply for reply, _ in BAD_REPLIES)
    server.script = lambda _, request: next(replies) if kind_of(request) == "answer" else None
    cli(*simulate(study, server.url, "--participants", 4))
    answers = [call for call in logged(study) if call.kind == "answer"]
    assert [call.failure for call in answers] == [failure for _, failure in BAD_REPLIES]
    assert responses(study).correct.tolist() == [0, 0, 0]
    assert not events(study).interrupted.any()


def test_a_ranking_that_repeats_a_fact_is_a_failed_step(server, tmp_path, cli):
    def repeat(_, request):
        reply = guess(request)
        return completion(reply | {"ranking": reply["ranking"][:1] * 16}) if "ranking" in reply else None

    study, server.script = make_study(tmp_path, WORKSPACE), repeat
    cli(*simulate(study, server.url))
    assert events(study).query("trial_type == 'transition'").failure.tolist() == ["invalid"] * 9
    assert len(responses(study)) == 3


def test_json_in_a_markdown_fence_is_a_good_reply(server, tmp_path, cli):
    def fenced(_, request):
        text = completion(guess(request))[1]["choices"][0]["message"]["content"]
        return completion(f"```json\n{text}\n```\n")

    study, server.script = make_study(tmp_path, SCENE), fenced
    cli(*simulate(study, server.url))
    assert {call.failure for call in logged(study)} == {None}


def test_rate_limits_server_errors_and_time_outs_are_retried_and_leave_no_mark(server, tmp_path, cli):
    calm = make_study(tmp_path / "calm", SCENE)
    cli(*simulate(calm, server.url))
    n_calls = len(server.requests)
    faults = {0: error(429), 1: error(500), 2: error(503)}
    server.script = lambda n, _: time.sleep(3) if n - n_calls == 5 else faults.get(n - n_calls)
    rough = make_study(tmp_path / "rough", SCENE, concurrency=1, timeout=2)
    cli(*simulate(rough, server.url))
    assert [call.retries for call in logged(rough)[:3]] == [3, 0, 1]
    assert events(rough).equals(events(calm))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (error(429, "Slow down."), r'HTTP 429: "Slow down.". Wait'),
        (error(500, "\x1b[2JOut of memory"), 'HTTP 500: "[2JOut of memory"'),
        (error(401), "wants a key"),
        (error(404, "No such model."), "Check the model's name"),
        (error(400, "Context size exceeded."), "Context size exceeded"),
        ((200, "<html>Log in</html>"), "did not send a chat completion"),
        ((200, '{"choices": [{"mess'), "did not send a chat completion"),
        ((200, {"choices": []}), "did not send a chat completion"),
        (completion("", "error"), "broke off a reply"),
    ],
)
def test_a_lasting_fault_stops_the_study_and_is_not_scored(fault, message, server, tmp_path, cli):
    study = make_study(tmp_path, WORKSPACE, concurrency=1, retries=1)
    server.script = lambda number, _: fault if number >= 5 else None
    assert message in cli(*simulate(study, server.url), fails=True)
    assert len(server.requests) <= 7
    assert [call.failure for call in logged(study)] == [None] * 5
    assert not study.journal_paths()
    server.script = lambda *_: None
    cli(*simulate(study, server.url))
    assert [call.failure for call in logged(study)] == [None] * 12


def test_a_server_that_never_answers_stops_the_study(server, tmp_path, cli):
    study, server.script = make_study(tmp_path, SCENE, timeout=0.1, retries=0), lambda *_: time.sleep(1)
    assert "raise llm.timeout" in cli(*simulate(study, server.url), fails=True)
    assert not logged(study)


@BOTH_TASKS
def test_an_unreachable_endpoint_leaves_no_participant(protocol, server, tmp_path, cli):
    study = make_study(tmp_path, protocol, retries=0)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        said = cli(*simulate(study, f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"), fails=True)
    assert "cannot be reached" in said
    assert not list(study.root.rglob("sub-*"))


def test_there_is_no_default_endpoint(server, tmp_path, cli, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    study = make_study(tmp_path, SCENE)
    for option in ([], ["--endpoint", ""]):
        assert "no default" in cli("simulate", study.root, "--agent", "llm:x", *option, fails=True)
    assert not server.requests


def test_neither_the_environment_nor_a_redirect_diverts_a_local_call(server, tmp_path, cli, monkeypatch):
    study = make_study(tmp_path, SCENE, retries=0)
    with chat_server() as elsewhere:
        monkeypatch.setenv("OPENAI_BASE_URL", elsewhere.url)
        for name in ("http_proxy", "all_proxy", "no_proxy"):
            for spelling in (name, name.upper()):
                monkeypatch.setenv(spelling, "" if name == "no_proxy" else elsewhere.url.removesuffix("/v1"))
        cli(*simulate(study, server.url))
        server.script = lambda *_: (307, "", ("Location", f"{elsewhere.url}/chat/completions"))
        assert "HTTP 307" in cli(*simulate(study, server.url, "--seed", 2), fails=True)
    assert not elsewhere.requests
    assert server.paths == {"/v1/chat/completions"}
    assert not any("Authorization" in headers for headers in server.headers)


@pytest.mark.parametrize("variable", ["STATESPAN_API_KEY", "OPENAI_API_KEY"])
def test_the_key_is_sent_and_never_written_even_if_echoed(variable, server, tmp_path, cli, monkeypatch):
    monkeypatch.setenv(variable, f"{KEY}\r\n")
    study, said = make_study(tmp_path, SCENE, concurrency=1, retries=0), ""
    for fault in (error(401, f"Wrong key {KEY[:12]}***"), error(500, f"Saw {KEY}"), (200, f"Hello {KEY}")):
        server.script = lambda *_, fault=fault: fault
        said += cli(*simulate(study, server.url), fails=True)
    assert f"rejected the key in {variable}" in said
    server.script = lambda *_: completion(f"Your key is {KEY}", model=KEY)
    said += cli(*simulate(study, server.url))
    assert {headers["Authorization"] for headers in server.headers} == {f"Bearer {KEY}"}
    files = [path.read_text(encoding="utf-8") for path in study.root.rglob("*") if path.is_file()]
    assert not any(KEY[:12] in text for text in [said, *files])


def test_an_empty_own_variable_keeps_another_providers_key_at_home(server, tmp_path, cli, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("STATESPAN_API_KEY", "")
    cli(*simulate(make_study(tmp_path, SCENE), server.url))
    assert "Authorization" not in server.headers[0]


def test_credentials_in_the_address_and_broken_keys_are_refused_unrepeated(
    server, tmp_path, cli, monkeypatch
):
    study, host = make_study(tmp_path, SCENE), server.url.removeprefix("http://")
    for url in (f"http://me:{KEY}@{host}", f"{server.url}?key={KEY}", f"{host}/{KEY}", f"http://me:{KEY}"):
        said = cli(*simulate(study, url), fails=True)
        assert "--endpoint" in said and KEY not in said
    monkeypatch.setenv("OPENAI_API_KEY", f"“{KEY}”")
    said = cli(*simulate(study, server.url), fails=True)
    assert "Set it again" in said and KEY not in said
    assert not server.requests


def test_a_token_in_the_path_is_not_shown(server, tmp_path, cli):
    server.script = lambda *_: error(404, f"Cannot POST /v1/{KEY}/chat/completions")
    said = cli(*simulate(make_study(tmp_path, SCENE), f"{server.url}/{KEY}"), fails=True)
    assert "HTTP 404" in said and KEY not in said


def test_the_whole_completions_address_works_too(server, tmp_path, cli):
    cli(*simulate(make_study(tmp_path, SCENE), f" {server.url}/chat/completions/ "))
    assert server.paths == {"/v1/chat/completions"}


def test_parameters_can_be_left_out_or_renamed_for_a_strict_server(server, tmp_path, cli):
    study, server.script = make_study(tmp_path, SCENE), lambda *_: completion({"notes": []})
    set_llm(study, omit=["seed", "temperature", "response_format"], max_tokens_name="max_completion_tokens")
    cli(*simulate(study, server.url))
    assert {frozenset(sent) for sent in server.requests} == {
        frozenset({"model", "messages", "max_completion_tokens"})
    }
    assert {(call.kind, call.failure) for call in logged(study)} == {("update", None), ("answer", "invalid")}
