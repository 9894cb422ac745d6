"""The base class of every table of settings."""

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    """A table of a TOML file. The docstring under each field is its entry in the manual."""

    model_config = ConfigDict(
        frozen=True, validate_default=True, extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False
    )
