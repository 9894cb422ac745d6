"""Further parameters, replies that begin with reasoning, and the editions of the prompts."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest

from statespan.analysis.language_models.audit import audit_calls
from statespan.dataset.study.folder import Study
from statespan.dataset.study.journal import read_journal
from statespan.dataset.study.replies import reply_object
from statespan.errors import StateSpanError
from statespan.protocols.llm import LanguageModel
from statespan.protocols.toml import validate
from statespan.stimuli import prompts
from statespan.stimuli.workspace.facts import read_cards
from tests.chat_server import completion, guess
from tests.llm_studies import SCENE, WORKSPACE, events, logged, make_study, simulate

EXTRA = """[llm.extra]
top_k = 20
reasoning_effort = "low"
timeout = 3
stop = ["\\n\\n"]
reasoning = {max_tokens = 200}
chat_template_kwargs = {enable_thinking = false}
"""
DRAFT = 'Perhaps {"answer": "draft"}.\n```json\n{"answer": "draft"}\n```'
STOPPED = Path(__file__).parent / "stopped_in_0.1.0"  # by that release, against the stand-in server


def test_further_parameters_reach_the_server_and_the_log(server, tmp_path, cli):
    study = make_study(tmp_path, WORKSPACE)
    with study.protocol_paths()["tiny"].open("a", encoding="utf-8") as protocol:
        protocol.write(EXTRA)
    cli(*simulate(study, server.url))
    wanted = tomllib.loads(EXTRA)["llm"]["extra"].items()
    assert all(wanted <= sent.items() for sent in [*server.requests, *(c.parameters for c in logged(study))])
    assert "Passed" in cli("audit", study.root)
    journal, (*earlier, last), table = read_journal(study.journal_paths()[0]), logged(study), events(study)
    shown = last.messages[1]["content"]
    dropped = next(card[1:4] for card in read_cards(" ".join(table.cards.dropna())) if card[0] not in shown)
    for hidden, kind in [({"stop": list(dropped)}, "leak"), ({"previous_response_id": "r1"}, "unverified")]:
        planted = last.model_copy(update={"parameters": last.parameters | hidden})
        assert [problem.kind for problem in audit_calls(journal, [*earlier, planted])[1]] == [kind]


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({"messages": []}, "words or a memory"),
        ({"extra_body": {"Messages": []}}, "extra_body.Messages"),
        ({"previous_response_id": "r1"}, "words or a memory"),
        ({"tools": [{"type": "web_search"}]}, "words or a memory"),
        ({"chat_template_kwargs": {"hint": "K17 opens V42"}}, "as words"),
        ({"hints": [{"K17 opens V42": 1}]}, "as words"),
        ({"hint": "x" * 65}, "as words"),
        ({"n": 8}, "limit on a reply"),
        ({"n_predict": -1}, "limit on a reply"),
        ({"generationConfig": {"maxOutputTokens": 9}}, "limit on a reply"),
        ({"model": "other"}, "set by StateSpan"),
        ({"stream": True}, "set by StateSpan"),
        ({"api-key": "sk-1"}, "STATESPAN_API_KEY"),
        ({"stop": ["word"] * 500}, "2,000 characters"),
        ({"top_p": float("nan")}, "extra"),
    ],
)
def test_a_parameter_that_could_carry_a_message_or_pass_a_cap_is_refused(extra, message):
    with pytest.raises(StateSpanError, match=message):
        validate(LanguageModel, {"extra": extra}, "the protocol")


@pytest.mark.parametrize(
    "form",
    [
        "<think>\n%s\n</think>\n\n%s",
        "%s\n</think>\n%s",
        "<think>%s Then I write </think> and stop.</think>\n```json\n%s\n```",
        "<thinking>%s</thinking>%s",
        "<seed:think>%s</seed:think>%s",
        "[THINK]%s[/THINK]%s",
        "◁think▷%s◁/think▷%s",
        "<|channel>thought\n%s<channel|>%s",
        "<|channel|>analysis<|message|>%s<|end|><|start|>assistant<|channel|>final<|message|>%s<|return|>",
        "<|channel|>analysis<|message|>%s<|end|><|channel|>final <|constrain|>json<|message|>%s",
    ],
)
def test_the_reply_after_a_reasoning_block_counts_and_a_draft_in_it_never_does(form):
    for final in ({"answer": "final"}, {"summary": "I wrote </think> {}"}):
        assert reply_object(form % (DRAFT, json.dumps(final))) == final
    assert reply_object(form % (DRAFT, "")) is None
    assert reply_object(form % (DRAFT, 'I say {"answer": "final"}')) is None


def test_reasoning_that_never_ends_is_no_reply():
    assert reply_object('<think>{"answer": "draft"}') is None


def test_reasoning_is_logged_however_it_comes_and_is_never_sent_again(server, tmp_path, cli):
    def reasoning(number, request):
        text, thought = json.dumps(guess(request)), [{"type": "text", "text": DRAFT}]
        return [
            completion(f"<think>{DRAFT}</think>{text}"),
            completion(text, reasoning_content=DRAFT),
            completion(text, reasoning=DRAFT),
            completion([{"type": "thinking", "thinking": thought}, {"type": "text", "text": text}]),
            completion([{"type": "reasoning", "text": DRAFT}, {"type": "text", "text": text}]),
        ][number % 5]

    study, server.script = make_study(tmp_path, SCENE, concurrency=1), reasoning
    cli(*simulate(study, server.url))
    assert {call.failure for call in logged(study)} == {None}
    assert [call.reasoning for call in logged(study)[:5]] == [None, *[DRAFT] * 4]
    assert "Perhaps" not in json.dumps(server.requests)


@pytest.mark.parametrize("path", sorted(Path(prompts.__file__).parent.glob("*.toml")), ids=lambda p: p.stem)
def test_every_paraphrase_has_every_text(path):
    first, *others = tomllib.loads(path.read_text(encoding="utf-8"))["paraphrase"]
    assert [set(other) for other in others] == [set(first)] * 2


def test_a_study_that_0_1_0_began_goes_on_with_its_own_prompts(server, tmp_path, cli):
    old, new = (Study.create(tmp_path / name, sorted(STOPPED.glob("*.toml"))) for name in ("old", "new"))
    shutil.copytree(STOPPED, old.root / "sourcedata" / "sub-llm001", ignore=shutil.ignore_patterns("*.toml"))
    paid = len(logged(old))
    assert "leave some rules unsaid" in cli(*simulate(old, server.url, "--dry-run"))
    cli(*simulate(old, server.url, "--participants", 2))
    assert paid > 10 and len(logged(old)) == paid + len(server.requests)
    assert "Passed" in cli("audit", old.root)
    cli(*simulate(new, server.url))
    for study, edition in ((old, 1), (new, 2)):
        assert {(c.edition, "guess" in c.messages[0]["content"]) for c in logged(study)} == {
            (edition, edition == 2)
        }
