"""How a setting is declared."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class Settings(BaseModel):
    """A frozen group of settings. A field's description is its help and its reference entry."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def setting(default: Any, description: str, *, fixed: bool = False, **limits: Any) -> Any:
    """Declare a setting. A `fixed` one cannot change after birth."""
    return Field(default, description=description, json_schema_extra={"fixed": fixed}, **limits)


def normalised(word: str) -> str:
    """Keys and choices may be typed in any letter case, and with - for _."""
    return word.strip().lower().replace("-", "_")
