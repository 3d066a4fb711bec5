"""Reads what a person typed by the type of its setting, for any model's JSON schema."""

import math
import re
import reprlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, reduce
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ValidationError

from uema.agent import plugins
from uema.agent.common.setting import normalised as normalised
from uema.lifecycle.config.setting_files import MAX_ITEMS, parse_value
from uema.lifecycle.errors import InputError, unknown

Model = TypeVar("Model", bound=BaseModel)

#: As long as the longest path.
MAX_TEXT = 4096
_TRUTH = dict.fromkeys(("true", "yes", "on", "1"), True)
_TRUTH |= dict.fromkeys(("false", "no", "off", "0"), False)
_BOUNDS = {
    "minimum": "at least",
    "exclusiveMinimum": "above",
    "maximum": "at most",
    "exclusiveMaximum": "below",
}


@dataclass(frozen=True)
class Setting:
    """A place in a model: a group, a list or one value."""

    key: str
    schema: dict[str, Any]
    definitions: dict[str, Any]
    optional: bool = False
    fixed: bool = False

    @property
    def is_group(self) -> bool:
        return "properties" in self.schema

    @property
    def is_list(self) -> bool:
        return self.schema.get("type") == "array"

    def find(self, key: str) -> Self:
        """The setting under a dotted key. A number picks an item of a list."""
        setting = self
        for part in key.split("."):
            child = setting.child(normalised(part))
            if child is None:
                raise self._unknown(key.strip())
            setting = child
        return setting

    def child(self, part: str) -> Self | None:
        properties = self.schema.get("properties", {})
        if part not in properties:  # A plug-in's own key may have capitals.
            part = next((name for name in properties if normalised(name) == part), part)
        schema = properties.get(part)
        if self.is_list and re.fullmatch(r"\d{1,9}", part):
            by_position = self.schema.get("prefixItems", [])[int(part) :]
            schema = by_position[0] if by_position else self.schema.get("items")
        if schema is None:
            return None
        options = [option for option in schema.get("anyOf", ()) if option.get("type") != "null"]
        optional = len(options) < len(schema.get("anyOf", ()))
        if len(options) == 1:
            schema = options[0] | schema
        if "$ref" in schema:
            schema = self.definitions[schema["$ref"].rpartition("/")[2]] | schema
        fixed = self.fixed or schema.get("fixed", False)
        return type(self)(self._below(part), schema, self.definitions, optional, fixed)

    def leaves(self) -> Iterator[Self]:
        for name in self.schema["properties"]:
            child = self.find(name)
            yield from child.leaves() if child.is_group and not child.optional else [child]

    def changes(
        self,
        table: Mapping[str, Any],
        unread: Callable[[str, Any], dict[str, Any] | None] = lambda key, value: None,
    ) -> dict[str, Any]:
        """The values of a table within this group, read, under their dotted keys.

        `unread` may answer for a key that the schema does not know.
        """
        changes: dict[str, Any] = {}
        for key, value in table.items():
            if (found := unread(self._below(str(key)), value)) is None:
                setting = self.find(str(key))
                if not setting.is_group or setting.optional:
                    found = {setting.key: setting.read(value)}
                elif isinstance(value, dict | None):
                    found = setting.changes(value or {}, unread)
                else:
                    example = next(setting.leaves()).key
                    raise InputError(f"{setting.key} is a group of settings, such as {example}")
            if twice := found.keys() & changes.keys():
                raise InputError(f"{min(twice)} is given twice")
            changes |= found
        return changes

    def allowed(self) -> str:
        """The values that this setting takes, in words."""
        if "enum" in self.schema:
            return "one of " + ", ".join(map(str, self.schema["enum"]))
        kind = {
            "integer": "a whole number",
            "number": "a number",
            "boolean": "true or false",
            "string": "text",
            "array": f"a list of {self.schema.get('maxItems')}"
            if "prefixItems" in self.schema
            else "a list",
        }.get(self.schema.get("type", ""), "a table")
        if {"minimum", "maximum"} <= self.schema.keys():
            return f"{kind} from {self.schema['minimum']} to {self.schema['maximum']}"
        bounds = [f"{words} {self.schema[k]}" for k, words in _BOUNDS.items() if k in self.schema]
        return f"{kind}, {' and '.join(bounds)}" if bounds else kind

    def wrong(self, value: Any) -> InputError:
        given = "empty" if value is None else reprlib.repr(value)
        return InputError(f"{self.key} must be {self.allowed()}, not {given}")

    def read(self, value: Any) -> Any:
        """The value in this setting's own type. Ranges are left to the model."""
        kind = self.schema.get("type")
        word = value.strip().lower() if isinstance(value, str) else None
        # `none` is an ordinary word for a setting that takes any text.
        takes_any_text = kind == "string" and "enum" not in self.schema
        means_unset = word in ("", "null") or (word == "none" and not takes_any_text)
        if self.optional and (value is None or means_unset):
            return None
        if kind == "array":
            return self._read_list(value)
        if kind == "object":
            return self._read_table(value)
        if value is None or isinstance(value, dict | list):
            raise self.wrong(value)
        if word and len(word) > MAX_TEXT:
            raise InputError(f"{self.key} holds at most {MAX_TEXT} characters, not {len(word)}")
        if "enum" in self.schema:
            choices = {normalised(str(choice)): choice for choice in self.schema["enum"]}
            if (choice := normalised(str(value))) not in choices:
                raise unknown(self.key, str(value), map(str, self.schema["enum"]))
            return choices[choice]
        if kind == "boolean":
            if (truth := _TRUTH.get(str(value).strip().lower())) is None:
                raise self.wrong(value)
            return truth
        if kind in ("integer", "number"):
            return self._read_number(value, whole=kind == "integer")
        if self.schema.get("any_case"):
            return normalised(str(value))
        return str(value).strip() if kind == "string" else value

    def _read_number(self, value: Any, whole: bool) -> float:
        try:
            number = float(str(value))
        except ValueError:
            raise self.wrong(value) from None
        if not math.isfinite(number) or (whole and not (number.is_integer() and number < 2**53)):
            raise self.wrong(value)
        if whole and isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}\.000", value.strip()):
            raise InputError(f"{self.key}: {value!r} is ambiguous; write it without the point")
        return int(number) if whole else number

    def _read_list(self, value: Any) -> list[Any]:
        if isinstance(value, str):
            value = parse_value(value if value.lstrip()[:1] == "[" else f"[{value}]", self.key)
        items = value if isinstance(value, list | tuple) else [] if value is None else [value]
        if len(items) > MAX_ITEMS:
            raise InputError(f"{self.key} holds at most {MAX_ITEMS} items, not {len(items)}")
        if "prefixItems" in self.schema and len(items) != len(self.schema["prefixItems"]):
            raise self.wrong(value)
        return [self.find(str(index)).read(item) for index, item in enumerate(items)]

    def _read_table(self, value: Any) -> dict[str, Any]:
        table = parse_value(value, self.key) if isinstance(value, str) else value
        if not isinstance(table, dict | None):
            raise self.wrong(value)
        if not self.is_group:
            return {str(key): item for key, item in (table or {}).items()}
        read = {}
        for key, item in (table or {}).items():
            setting = self.find(str(key))
            name = setting.key.removeprefix(self._below(""))
            if name in read:
                raise InputError(f"{setting.key} is given twice")
            read[name] = setting.read(item)
        return read

    def _below(self, part: str) -> str:
        return f"{self.key}.{part}" if self.key else part

    def _unknown(self, key: str) -> InputError:
        if not self.is_group:
            return InputError(f"{self.key} is {self.allowed()}, and has no part {key[:100]!r}")
        keys = [leaf.key for leaf in self.leaves()]
        group = normalised(key.partition(".")[0])
        if not self.key and "." in key and plugins.is_plugin(group):
            return InputError(f"unknown setting {key!r}; did you mean 'components.{key}'?")
        # A right name in the wrong group is the commonest slip, and the least alike as text.
        last = key.lower().rpartition(".")[2]
        if moved := [known for known in keys if known.rpartition(".")[2] == last]:
            return InputError(f"unknown setting {self._below(key)!r}; did you mean {moved[0]!r}?")
        return unknown("setting", self._below(key), keys)


def put(data: Any, key: str, value: Any, prefix: str = "") -> None:
    """Set a dotted key in nested tables and lists. `prefix` begins the key in a message."""

    def within(group: Any, part: int | str) -> Any:
        return group.setdefault(part, {}) if isinstance(group, dict) else group[part]

    *groups, last = (int(part) if part.isdecimal() else part for part in key.split("."))
    try:
        reduce(within, groups, data)[last] = value
    except (IndexError, TypeError):
        raise InputError(f"{prefix}{key}: there is no such item yet; set the whole list") from None


@cache
def settings_of(model: type[BaseModel]) -> Setting:
    schema = model.model_json_schema()
    definitions = schema.get("$defs", {})
    # A model that holds itself is only a reference to its definition.
    own = definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    return Setting("", own, definitions)


def validated(model: type[Model], data: dict[str, Any], group: str = "") -> Model:
    """Build the model, or say in one line what is wrong with the first bad setting."""
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        error = failure.errors()[0]
    key = ".".join(map(str, error["loc"]))
    if error["type"].startswith(("greater_than", "less_than")):
        raise replace(settings_of(model), key=group).find(key).wrong(error["input"])
    key = ".".join(filter(None, (group, key)))
    if error["type"] == "missing":
        raise InputError(f"{key} is missing")
    message = error["msg"].removeprefix("Value error, ")
    raise InputError(f"{key}: {message}" if key else message)
