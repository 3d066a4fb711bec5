"""Reading TOML and YAML into plain tables."""

import tomllib
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from uema.lifecycle.errors import InputError

MAX_FILE_BYTES = 1_000_000
_KEPT_TAGS = ("tag:yaml.org,2002:null", "tag:yaml.org,2002:merge")


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text, for each setting to read by its own type.

    YAML's own guesses would make `3e-4` text, `no` false, `010` eight and `22:00` 1320.
    """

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


def parse_yaml(text: str, source: str) -> Any:
    try:
        return yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = f" (at line {error.problem_mark.line + 1})" if error.problem_mark else ""
        raise InputError(f"{source}: {error.problem}{line}") from None
    except (yaml.YAMLError, RecursionError, ValueError):
        raise InputError(f"{source}: this is not YAML") from None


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
        table = tomllib.loads(text) if suffix == ".toml" else parse_yaml(text, str(path))
    except UnicodeDecodeError:
        raise InputError(f"{path}: this is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None
    if not isinstance(table, dict | None):
        raise InputError(f"{path}: expected settings and their values, such as `seed: 1`")
    return table or {}
