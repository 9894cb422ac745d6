"""Finding a Hugging Face model, and loading it without running anything that came with it."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from statespan.dataset.study.calls import printable
from statespan.errors import StateSpanError
from statespan.workers import require_memory

if TYPE_CHECKING:
    from collections.abc import Iterable

    from transformers import PreTrainedModel, PreTrainedTokenizerBase

WEIGHTS = "model*.safetensors"
FILES = (WEIGHTS, "*.json", "*.jinja")  # no pickles and no Python
VOCABULARIES = ("merges.txt", "vocab.txt", "*.model")  # read only where there is no tokenizer.json
LONGEST_QUOTE = 300


@dataclass(frozen=True)
class LoadedModel:
    """A causal language model on the CPU, in 32-bit floats."""

    network: "PreTrainedModel"
    tokenizer: "PreTrainedTokenizerBase"
    identifier: str  # a hash of its files
    libraries: str  # with their versions


@cache
def find_model(name: str) -> Path:
    """Return the folder of this name, or else download the Hub's model unless it is in the cache."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        folder = _from_hub(name)
    if obstacle := _obstacle(folder):
        raise StateSpanError(f"hf:{name} cannot be used: {obstacle}")
    return folder


def _from_hub(name: str) -> Path:
    from huggingface_hub import snapshot_download

    def fetch(cached_only: bool) -> Path:
        download = partial(snapshot_download, name, ignore_patterns="*/*", local_files_only=cached_only)
        folder = Path(download(allow_patterns=list(FILES)))
        if (needed := _files(folder)) != FILES:
            download(allow_patterns=list(needed))
        return folder

    # The Hub, its HTTP client and its check of names each have errors of their own.
    with suppress(Exception):  # the cache first, or a model could change in the middle of a study
        if not _obstacle(cached := fetch(cached_only=True)):
            return cached
    try:
        listed = snapshot_download(name, allow_patterns=WEIGHTS, ignore_patterns="*/*", dry_run=True)
        _require_room(name, sum(file.file_size or 0 for file in listed))  # before hours of downloading
        return fetch(cached_only=False)
    except StateSpanError:
        raise
    except Exception as error:
        raise StateSpanError(
            f"There is no folder '{name}', and Hugging Face gave no model of that name ({_quote(error)}). "
            "Check the name and the network. For a gated model, run `hf auth login`."
        ) from error


def _require_room(name: str, stored_bytes: int) -> None:
    require_memory(2 * stored_bytes, f"hf:{name}", "Choose a smaller model.")  # weights are stored in 16 bits


def _files(folder: Path) -> tuple[str, ...]:
    return FILES if (folder / "tokenizer.json").exists() else FILES + VOCABULARIES


def _obstacle(folder: Path) -> str | None:
    index = folder / "model.safetensors.index.json"
    try:
        config = dict(json.loads((folder / "config.json").read_bytes()))
        shards = json.loads(index.read_bytes())["weight_map"].values() if index.exists() else ()
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        return f"its config.json, or its index, is missing or damaged ({_quote(error)}). Name the model's own folder."
    named = {*map(str, shards), str(config.get("transformers_weights") or "")} - {""}
    weights = {path.name for path in folder.glob(WEIGHTS)}
    if not weights or named - weights or (folder / "adapter_config.json").exists():
        return (
            "its weights are not all in model*.safetensors, and other formats can run code. "
            "Save it, with any adapter merged, with `save_pretrained`."
        )
    if config.get("quantization_config"):
        return "it is quantised. Name the original model, or serve this one and use llm:MODEL."
    return None


@cache
def load_model(name: str) -> LoadedModel:
    """Load a model, once in each process."""
    import torch
    import transformers

    folder = find_model(name)
    _require_room(name, sum(path.stat().st_size for path in folder.glob(WEIGHTS)))
    torch.set_num_threads(1)
    transformers.logging.disable_progress_bar()
    safely = {"trust_remote_code": False, "local_files_only": True}
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **safely)
        loaded = transformers.AutoModelForCausalLM.from_pretrained(
            folder,
            use_safetensors=True,
            dtype=torch.float32,
            attn_implementation="eager",  # a config may name a kernel that would be fetched and run
            experts_implementation="eager",
            output_loading_info=True,
            **safely,
        )
    except Exception as error:  # each damaged file has its own
        cause = "it needs code of its own" if "trust_remote_code" in str(error) else _quote(error)
        raise StateSpanError(
            f"hf:{name} cannot be loaded ({cause}). StateSpan runs no code from a model, so it takes the causal "
            "language models that transformers itself knows. Serve another kind, and use llm:MODEL."
        ) from error
    network, loading = cast("tuple[PreTrainedModel, dict[str, Iterable[str]]]", loaded)
    if missing := sorted(loading["missing_keys"]):  # they would be left random
        raise StateSpanError(
            f"hf:{name} lacks {len(missing)} weight(s), such as {missing[0]}. Copy it again."
        )
    written = str(tokenizer.decode(tokenizer.encode('{"a": 1}', add_special_tokens=False)))
    if written.replace(" ", "") != '{"a":1}':
        raise StateSpanError(
            f"hf:{name} has no tokenizer that can write JSON. Copy its tokenizer's files too."
        )
    libraries = f"transformers {transformers.__version__}, torch {torch.__version__}"
    return LoadedModel(network.eval(), tokenizer, _identifier(folder), libraries)


def _identifier(folder: Path) -> str:
    whole = hashlib.sha256()
    for path in sorted({path for pattern in _files(folder) for path in folder.glob(pattern)}):
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return f"sha256:{whole.hexdigest()[:16]}"


def _quote(error: Exception) -> str:
    return printable(str(error))[:LONGEST_QUOTE]
