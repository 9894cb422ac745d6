"""A Hugging Face model in this process. It takes a server's place, and its hidden states can be read."""

import inspect
from collections.abc import Mapping, Sequence
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from statespan.errors import StateSpanError, require_extra
from statespan.experiment.agents.llm.local_files import LoadedModel, find_model, load_model
from statespan.experiment.agents.llm.writing import ReplyWriter, shared_start
from statespan.protocols.llm import LanguageModel
from statespan.stimuli.prompts.prompt import Prompt

if TYPE_CHECKING:
    from transformers import DynamicCache

CUT = "\ue000"  # marks the end of an unfinished message; no prompt has it
TEMPLATE_DAY = date(2025, 1, 1)  # some chat templates print the date, and a seed must give the same replies


class LocalModel:
    """One visit's reader. It computes only the tokens after those that a text shares with the last one."""

    def __init__(self, name: str, settings: LanguageModel) -> None:
        require_extra("networks", "hf:MODEL", "torch", "transformers", "safetensors")
        if settings.images:
            raise StateSpanError(
                "hf:MODEL reads text alone. Remove llm.images, or serve it and use llm:MODEL."
            )
        find_model(name)
        self._name, self._settings = name, settings
        self._cache: DynamicCache | None = None
        self._tokens: list[int] = []  # those in the cache
        self._logits = self._states = np.empty(0)  # at the last of them

    @cached_property
    def _model(self) -> LoadedModel:
        return load_model(self._name)

    def complete(self, request: Mapping[str, object], prompt: Prompt) -> dict[str, object]:
        """Return what the call log keeps of the reply."""
        settings, opening, seed = self._settings, self._text(prompt, finished=True), request.get("seed")
        rng = np.random.default_rng(seed if isinstance(seed, int) else None)
        temperature = 1.0 if "temperature" in settings.omit else settings.temperature
        writer = ReplyWriter(self, opening, rng, temperature, settings.max_tokens)
        finished = writer.write(None if "response_format" in settings.omit else prompt.schema)
        return {
            "model_id": self._model.identifier,
            "fingerprint": self._model.libraries,
            "reply": writer.reply,
            "refusal": None,
            "finish_reason": "stop" if finished else "length",
            "prompt_tokens": len(self.encode(opening)),
            "reply_tokens": writer.n_tokens,
            "retries": 0,
        }

    def states(self, prompt: Prompt, finished: bool) -> np.ndarray:
        """Return each layer's output (layers, units) at the last token of a prompt, or of its start."""
        self._read(self.encode(self._text(prompt, finished)))
        return self._states

    def encode(self, text: str) -> list[int]:
        """Return a text's tokens. A chat template has written its special ones already."""
        tokenizer = self._model.tokenizer
        start = [] if tokenizer.chat_template or tokenizer.bos_token_id is None else [tokenizer.bos_token_id]
        return start + tokenizer.encode(text, add_special_tokens=False, verbose=False)

    def decode(self, tokens: Sequence[int]) -> str:
        """Return the text of these tokens."""
        return str(self._model.tokenizer.decode(list(tokens), clean_up_tokenization_spaces=False))

    def ends_turn(self, token: int) -> bool:
        """Tell whether the model stops with this token."""
        ends = np.ravel(self._model.network.generation_config.eos_token_id)
        return token == self._model.tokenizer.eos_token_id or token in ends

    def logits(self, tokens: Sequence[int]) -> np.ndarray:
        """Return the scores of the token that follows these."""
        self._read(tokens)
        return self._logits

    def _text(self, prompt: Prompt, finished: bool) -> str:
        from jinja2 import TemplateError

        system, user = prompt.instructions, prompt.user + ("" if finished else CUT)
        if not self._model.tokenizer.chat_template:
            return f"{system}\n\n{user}\n".partition(CUT)[0]
        # Some templates refuse a system message, and some drop it.
        for turns in ({"system": system, "user": user}, {"user": f"{system}\n\n{user}"}):
            try:
                text = self._model.tokenizer.apply_chat_template(
                    [{"role": role, "content": content} for role, content in turns.items()],
                    tokenize=False,
                    add_generation_prompt=True,
                    enable_thinking="response_format" in self._settings.omit,
                    strftime_now=TEMPLATE_DAY.strftime,
                )
            except TemplateError:
                continue
            if system in text and user.strip() in text:
                return str(text).partition(CUT)[0]
        raise StateSpanError(
            f"The chat template of hf:{self._name} does not pass a prompt on. Mend or remove it."
        )

    def _read(self, tokens: Sequence[int]) -> None:
        import torch
        from transformers import DynamicCache

        if tokens == self._tokens:
            return
        network = self._model.network
        if len(tokens) > (room := getattr(network.config, "max_position_embeddings", None) or len(tokens)):
            raise StateSpanError(
                f"hf:{self._name} reads at most {room:,} tokens, and a call here takes more. "
                "Choose another model, or a protocol with shorter prompts."
            )
        shared = len(shared_start(tokens[:-1], self._tokens))
        # With no config, every layer keeps all its keys, so that even a sliding window can be wound back.
        cache, surplus = self._cache or DynamicCache(), len(self._tokens) - shared
        # Within transformers 5, one model after another changes this name.
        name = "cache" if "cache" in inspect.signature(network.forward).parameters else "past_key_values"
        self._cache, self._tokens = None, []  # until this reading has succeeded
        try:
            with torch.inference_mode():
                if surplus:
                    cache.crop(-surplus)
                new = torch.tensor([tokens[shared:]])
                read = network(
                    new, **{name: cache}, use_cache=True, output_hidden_states=True, logits_to_keep=1
                )
            if cache.get_seq_length() != len(tokens):
                raise ValueError("it keeps no keys and values")
        except (AttributeError, IndexError, TypeError, ValueError) as error:
            raise StateSpanError(
                f"hf:{self._name} does not run as a causal transformer ({error!s:.200}). "
                "Choose another model, or serve this one and use llm:MODEL."
            ) from error
        self._cache, self._tokens, self._logits = cache, list(tokens), read.logits[0, -1].numpy()
        self._states = np.stack([layer[0, -1].numpy() for layer in read.hidden_states[1:]])
