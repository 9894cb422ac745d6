"""Settings of language models as participants. The endpoint and the key are never among them."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, model_validator

from statespan.protocols.request_parameters import checked_parameters
from statespan.protocols.settings import Settings, added_later


class LanguageModel(Settings):
    temperature: float = Field(1.0, ge=0, le=2)
    """Sampling temperature. At 0, repeated samples of one prompt are as a rule the same."""
    max_tokens: int = Field(1024, ge=1, le=200_000)
    """Most tokens in a reply, hidden reasoning included. A reply that is cut off counts as a failure."""
    max_tokens_name: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    """What the server calls that limit."""
    omit: tuple[Literal["seed", "temperature", "response_format"], ...] = Field((), max_length=3)
    """Parameters that the server rejects. Replies are held to the schema even without `response_format`."""
    extra: Annotated[dict[str, JsonValue], AfterValidator(checked_parameters)] = added_later({})
    """Further parameters of every request, such as {reasoning_effort = "low"}. None may carry a message."""
    paraphrase: Literal[1, 2, 3, "rotate"] = 1
    """Which wording of the prompts to use. "rotate" gives successive participants successive wordings."""
    relabel_entities: bool = False
    """Give every entity another nonce name, different for each participant."""
    rename_predicates: bool = False
    """Replace every predicate by a nonce word, different for each participant."""
    images: bool = added_later(False)
    """Send the screens as pictures: a scene's flashes in place of their words, a board beside its words."""
    state_slots: int = Field(4, ge=0, le=8)
    """Scene task: most (carrier, key) pairs that the model may carry from one call to the next."""
    concurrency: int = Field(4, ge=1, le=64)
    """Most calls in flight for one visit. `--jobs` plays that many visits at once."""
    retries: int = Field(5, ge=0, le=50)
    """Further tries after a rate limit, a server error, a time-out or a lost connection."""
    timeout: float = Field(120, gt=0, le=3600)
    """Seconds to wait for a reply before trying again."""

    @model_validator(mode="after")
    def _pictures_keep_their_names(self) -> Self:
        if self.images and (self.relabel_entities or self.rename_predicates):
            raise ValueError(
                "a picture cannot be relabelled. Remove images, or the two settings that rename."
            )
        return self

    def __hash__(self) -> int:
        return hash(self.model_dump_json(exclude={"extra"}))  # a protocol can be the key of a cache

    def asked_settings(self) -> dict[str, object]:
        """Return the settings that decide what a model is asked, and not just how the call gets there."""
        return self.model_dump(mode="json", exclude={"concurrency", "retries", "timeout"})
