"""Reading TOML and YAML into plain tables."""

import re
import tomllib
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from uema.lifecycle.errors import InputError

MAX_FILE_BYTES = 1_000_000
MAX_ITEMS = 1000
_MAX_YAML_VALUES, _MAX_DEPTH, _MAX_NUMBER_BITS = 100_000, 40, 1024
#: How many times longer aliases may make one setting's value.
_MOST_GROWTH = 20
#: tomllib takes quadratic time over the parts of a dotted key.
_ENDLESS_KEY = re.compile(rf"""(?:\.[\w "'-]++){{{_MAX_DEPTH}}}""")
_KEPT_TAGS = ("tag:yaml.org,2002:null", "tag:yaml.org,2002:merge")


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text, for each setting to read by its own type.

    YAML's own guesses would make `3e-4` text, `no` false, `010` eight and `22:00` 1320.
    """

    _values = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        """Parsing is slow, so a limit is enforced as soon as it is passed."""
        self._values += 1
        is_long_list = isinstance(index, int) and index >= MAX_ITEMS
        if is_long_list or self._values > _MAX_YAML_VALUES:
            problem = f"a list holds at most {MAX_ITEMS} items"
            if not is_long_list:
                problem = f"YAML may hold at most {_MAX_YAML_VALUES:,} keys and values"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.get_mark())
        return super().compose_node(parent, index)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"{key.value!r} is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


_TextLoader.yaml_implicit_resolvers = {
    first: [resolver for resolver in resolvers if resolver[0] in _KEPT_TAGS]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


def refuse_oversized(value: Any, source: str, limit: int = MAX_FILE_BYTES) -> None:
    """Measure a value or a YAML node as if written out. Aliases can make that exponential."""
    size, waiting = 0, [(value, 0)]
    while waiting:
        item, depth = waiting.pop()
        item = item.value if isinstance(item, yaml.Node) else item
        item = [*item, *item.values()] if isinstance(item, dict) else item
        if isinstance(item, str | list | tuple):
            size += len(item)
        if size > limit:
            raise InputError(
                f"{source}: written out in full, with every alias, this is over the limit of "
                f"{limit:,} characters"
            )
        if depth > _MAX_DEPTH:
            raise InputError(f"{source}: this is nested too deeply, or holds itself")
        if isinstance(item, int) and item.bit_length() > _MAX_NUMBER_BITS:
            raise InputError(f"{source}: a number is far too large")
        if isinstance(item, list | tuple):
            waiting += [(part, depth + 1) for part in item]


def parse_value(text: str, key: str) -> Any:
    """One setting's YAML. A file may hold thousands of these, so each gets a smaller limit."""
    return _parse_yaml(text, key, min(MAX_FILE_BYTES, _MOST_GROWTH * (len(text) + 10)))


def _parse_yaml(text: str, source: str, limit: int = MAX_FILE_BYTES) -> Any:
    try:
        loader = _TextLoader(text)
        node = loader.get_single_node()
        refuse_oversized(node, source, limit)
        return loader.construct_document(node) if node else None
    except InputError:
        raise
    except yaml.MarkedYAMLError as error:
        line = f" (at line {error.problem_mark.line + 1})" if error.problem_mark else ""
        raise InputError(f"{source}: {error.problem}{line}") from None
    except (yaml.YAMLError, RecursionError, ValueError):
        raise InputError(f"{source}: this is not YAML") from None


def _parse_toml(text: str, source: str) -> Any:
    if any(_ENDLESS_KEY.search(line.partition("#")[0]) for line in text.splitlines()):
        raise InputError(f"{source}: this is nested too deeply")
    try:
        table = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{source}: {error}") from None
    except ValueError:
        raise InputError(f"{source}: a number is far too large") from None
    refuse_oversized(table, source)
    return table


def read_table(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path}: {'this is not a file' if path.exists() else 'no such file'}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: it is larger than the limit of {MAX_FILE_BYTES / 1e6:g} MB")
    suffix = path.suffix.lower()
    if suffix not in (".toml", ".yaml", ".yml"):
        raise InputError(f"{path}: the name must end in .toml, .yaml or .yml")
    try:
        # Text that was pasted from a web page or a document comes with no-break spaces.
        text = path.read_text(encoding="utf-8-sig").replace("\N{NO-BREAK SPACE}", " ")
        table = (_parse_toml if suffix == ".toml" else _parse_yaml)(text, str(path))
    except UnicodeDecodeError:
        raise InputError(f"{path}: this is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if not isinstance(table, dict | None):
        raise InputError(f"{path}: expected settings and their values, such as `seed: 1`")
    return table or {}
