"""hf:MODEL, with a real small model and with a tiny random one of its kind. Neither can do the tasks."""

# ruff: noqa: E402
import json
import shutil
import sys

import numpy as np
import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

import huggingface_hub
from safetensors.torch import load_file, save_file

from statespan.dataset.study.runs import find_runs
from statespan.errors import StateSpanError
from statespan.experiment.agents.llm.local import LocalModel
from statespan.experiment.agents.llm.local_files import find_model
from statespan.protocols.llm import LanguageModel
from statespan.stimuli.prompts.prompt import Prompt, conforms, list_of, one_of, record
from tests.llm_studies import WORKSPACE, logged, make_study, responses, set_llm

REAL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ONE_EPISODE = """
task = "scene"
[design]
keys = "places"
runs = 1
repeats = 1
cells = [[0.75, 0.5]]
mean_transitions = 1
"""
TWO_RUNS = ONE_EPISODE.replace("runs = 1", "runs = 2").replace("repeats = 1", "repeats = 2")
SHORT_WORKSPACE = WORKSPACE.replace("[0.25, 0.5, 0.75]", "[0.5]").replace("= 3", "= 1")
PROMPT = Prompt("answer", "Reply in JSON.", "Is ice cold?", record(answer=one_of(["yes", "no"])))

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", autouse=True)
def offline():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
        yield


@pytest.fixture(scope="module")
def real(offline):
    try:
        return find_model(REAL)
    except StateSpanError:
        pytest.skip(f"no model: run `hf download {REAL}` first")


@pytest.fixture(scope="module")
def tiny(real, tmp_path_factory):
    """A folder, with a space in its name, of a model of 3 layers of 16 units."""
    folder = tmp_path_factory.mktemp("a model")
    tokenizer = transformers.AutoTokenizer.from_pretrained(real)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2}
    torch.manual_seed(0)
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), initializer_range=0.3, **sizes)
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture
def copy(tiny, tmp_path):
    return shutil.copytree(tiny, tmp_path / "copy")


def play(study, model, *more):
    return ["simulate", study.root, "--agent", f"hf:{model}", *more]


def edit(path, **entries):
    path.write_text(json.dumps(json.loads(path.read_bytes()) | entries), encoding="utf-8")


def read_afresh(folder, text):
    """Return each layer's output at a text's last token, by transformers alone and with no cache."""
    tokens = transformers.AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt")
    network = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    with torch.no_grad():
        return np.stack(
            [layer[0, -1] for layer in network(**tokens, output_hidden_states=True).hidden_states[1:]]
        )


def in_template(folder, call):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return tokenizer.apply_chat_template(call.messages, tokenize=False, add_generation_prompt=True)


def test_a_real_model_plays_by_its_name_and_every_layer_is_stored(real, tmp_path, cli):
    study = make_study(tmp_path, ONE_EPISODE, state_slots=1)
    cli(*play(study, REAL))
    (run,) = find_runs(study)
    states, flashes = run.read_states(), run.read_events().trial_type.to_numpy() == "flash"
    assert states.shape == (len(flashes), 30, 576)
    assert len(np.unique(states[flashes][:, 15], axis=0)) == flashes.sum() == 8
    assert [call.failure for call in logged(study)] == [None] * 3
    assert "Passed" in cli("audit", study.root)


def test_the_states_are_the_models_own_at_the_end_of_what_it_has_read(tiny, tmp_path, cli):
    study = make_study(tmp_path, ONE_EPISODE)
    cli(*play(study, tiny))
    (run,) = find_runs(study)
    events, states = run.read_events().reset_index(drop=True), run.read_states()
    _, update, answer = (in_template(tiny, call) for call in logged(study))
    at = {kind: states[rows.index] for kind, rows in events.groupby("trial_type")}
    np.testing.assert_allclose(at["delay"][1], read_afresh(tiny, update), atol=1e-3)
    np.testing.assert_allclose(at["response"][0], read_afresh(tiny, answer), atol=1e-3)
    # The scene's four lines end the block before the request for notes.
    whole_scene = update[: update.rindex("\n\n")].splitlines(keepends=True)
    first_flash = "".join(whole_scene[:-3])
    np.testing.assert_allclose(at["flash"][4], read_afresh(tiny, first_flash), atol=1e-3)
    assert not np.allclose(at["flash"][5], at["flash"][4], atol=1e-3)


def test_a_capped_run_goes_on_to_the_same_replies_and_states(tiny, tmp_path, cli):
    whole, parted = (make_study(tmp_path / name, ONE_EPISODE) for name in ("whole", "parted"))
    cli(*play(whole, tiny))
    assert "Stopped at the cap" in cli(*play(parted, tiny, "--max-calls", 2), fails=True)
    cli(*play(parted, tiny))
    assert [call.reply for call in logged(parted)] == [call.reply for call in logged(whole)]
    np.testing.assert_allclose(*(find_runs(study)[0].read_states() for study in (whole, parted)), atol=1e-3)


def test_the_workspace_task_is_played_with_states_and_no_slip(tiny, tmp_path, cli):
    study = make_study(tmp_path, SHORT_WORKSPACE)
    cli(*play(study, tiny))
    assert [call.failure for call in logged(study)] == [None, None]
    assert responses(study).answer.notna().all()
    assert find_runs(study)[0].read_states().shape[1:] == (3, 16)
    assert "Passed" in cli("audit", study.root)


def test_the_report_draws_the_layers_and_says_what_the_states_are(tiny, tmp_path, cli):
    study = make_study(tmp_path, TWO_RUNS.replace("[[0.75, 0.5]]", "[[1, 0.5], [0.75, 0.5], [0.75, 0.75]]"))
    cli(*play(study, tiny, "--participants", 2))
    cli("analyze", study.root)
    out = study.root / "derivatives" / "statespan"
    assert f"hf:{tiny}" in json.loads((out / "results.json").read_bytes())["neural_by_agent"]
    assert list(out.rglob("states-*-reinstatement.svg"))
    assert "are no finding" in (out / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("seed", range(5))
def test_a_reply_fits_its_schema_and_follows_its_seed(seed, tiny):
    # One choice begins another, and a list must name each of them once.
    ids = ["p1", "p10", "p100", "é"]
    schema = record(ranking=list_of(one_of(ids), 4, least=4), keep=one_of([1, 10, 2]))
    prompt, model = Prompt("rank", "Rules.", "Rank.", schema), LocalModel(str(tiny), LanguageModel())
    first, again = (json.loads(model.complete({"seed": seed}, prompt)["reply"]) for _ in range(2))
    assert first == again and conforms(first, schema) and sorted(first["ranking"]) == ids


def test_the_choice_is_the_models(real):
    schema = record(capital=one_of(["Berlin", "Paris", "Rome"]))
    model = LocalModel(REAL, LanguageModel(temperature=0))
    for country, capital in (("France", "Paris"), ("Italy", "Rome")):
        prompt = Prompt("answer", "Reply in JSON.", f"What is the capital of {country}?", schema)
        assert json.loads(model.complete({}, prompt)["reply"]) == {"capital": capital}


@pytest.mark.parametrize("omit", [[], ["response_format"]])
def test_a_reply_stops_at_the_limit(omit, tiny):
    prompt = Prompt("summarise", "Rules.", "Write.", record(summary={"type": "string"}))
    reply = LocalModel(str(tiny), LanguageModel(max_tokens=16, omit=omit)).complete({"seed": 1}, prompt)
    assert reply["finish_reason"] == "length" and reply["reply_tokens"] <= 18


def test_a_model_with_no_chat_template_reads_plain_text(copy):
    (copy / "chat_template.jinja").unlink()
    reply = LocalModel(str(copy), LanguageModel()).complete({"seed": 1}, PROMPT)
    assert conforms(json.loads(reply["reply"]), PROMPT.schema)


def without_a_weight(folder):
    weights = load_file(folder / "model.safetensors")
    del weights["model.norm.weight"]
    save_file(weights, folder / "model.safetensors", {"format": "pt"})


def only_pickled(folder):
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()


FAULTS = {
    "config.json, or its index, is missing": lambda folder: (folder / "config.json").unlink(),
    "other formats can run code": only_pickled,
    "cannot be loaded": lambda folder: (folder / "model.safetensors").write_bytes(b"cut short"),
    "lacks 1 weight(s)": without_a_weight,
    "tokenizer": lambda folder: [path.unlink() for path in folder.glob("tokenizer*")],
    "quantised": lambda folder: edit(folder / "config.json", quantization_config={"bits": 4}),
    "reads at most 64 tokens": lambda folder: edit(folder / "config.json", max_position_embeddings=64),
}


@pytest.mark.parametrize("said", FAULTS)
def test_a_damaged_model_is_named_and_leaves_no_participant(said, copy, tmp_path, cli):
    FAULTS[said](copy)
    study = make_study(tmp_path, ONE_EPISODE)
    assert said in cli(*play(study, copy), fails=True)
    assert not list(study.root.rglob("sub-*"))


@pytest.mark.parametrize("model_type", ["llama", "its-own"])
def test_code_that_comes_with_a_model_is_never_run(model_type, copy, tmp_path, cli):
    ran = tmp_path / "ran"
    (copy / "own.py").write_text(f"open({str(ran)!r}, 'w').close()\n", encoding="utf-8")
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    edit(copy / "config.json", model_type=model_type, auto_map=classes)
    edit(copy / "tokenizer_config.json", auto_map={"AutoTokenizer": ["own.Tokenizer", None]})
    said = cli(*play(make_study(tmp_path, ONE_EPISODE), copy), fails=model_type != "llama")
    assert ("it needs code of its own" in said) == (model_type != "llama")
    assert not ran.exists()


@pytest.mark.parametrize(
    ("name", "said"), [("", "after the colon"), ("no/such/folder", "no folder"), ("absent", "gave no model")]
)
def test_a_missing_model_is_named(name, said, tmp_path, cli):
    study = make_study(tmp_path, ONE_EPISODE)
    assert said in cli(*play(study, name), fails=True)
    assert not list(study.root.rglob("sub-*"))


def test_what_a_local_model_cannot_do_is_refused(tiny, tmp_path, cli, monkeypatch):
    study = make_study(tmp_path, ONE_EPISODE, images=True)
    assert "reads text alone" in cli(*play(study, tiny), fails=True)
    set_llm(study, images=False)
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert "needs the extra `networks`" in cli(*play(study, tiny), fails=True)
    assert "about 3 calls" in cli(*play(study, tiny, "--dry-run"))
