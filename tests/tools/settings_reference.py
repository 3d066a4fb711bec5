"""`make reference`: write each setting's description into the docs."""

from tests.support.shell import ROOT
from tests.tools.array_reference import ARRAY_HEADER, array_rows
from uema.agent.scene_settings import defaults_at_birth
from uema.lifecycle.config import configuration
from uema.lifecycle.config.development_settings import PRESETS
from uema.lifecycle.config.setting_types import settings_of
from uema.lifecycle.config.settings import Config
from uema.lifecycle.studies.study import StudyFile

AT_BIRTH = defaults_at_birth(None, from_file=False)
INTRODUCTIONS = {
    "`components`": [
        "The constants of each built-in component of the mind, for sweeps. A plug-in's settings\n"
        "[stand beside them](#settings-of-plug-ins)."
    ]
}


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def default(setting):
    if "default" not in setting.schema:
        return "required"
    value = AT_BIRTH.get(setting.key, setting.schema["default"])
    return "unset" if value in (None, [], {}) else f"`{configuration.as_word(value)}`"


def described(leaves, strip=""):
    rows = [
        [
            f"`{setting.key.removeprefix(strip)}`" + (" (fixed)" if setting.fixed else ""),
            default(setting),
            setting.allowed(),
            setting.schema["description"],
        ]
        for setting in leaves
    ]
    return table(["Key", "Default", "Values", "Meaning"], rows)


def settings():
    """A section for each group, so that the page has a table of contents."""
    groups = {}
    for setting in settings_of(Config).leaves():
        group, dot, _ = setting.key.partition(".")
        groups.setdefault(f"`{group}`" if dot else "Top level", []).append(setting)
    parts = []
    for title in sorted(groups, key=lambda title: title == "`components`"):
        parts += [f"### {title}", *INTRODUCTIONS.get(title, ()), described(groups[title])]
        for setting in groups[title]:
            if setting.is_list and (item := setting.find("0")).is_group:
                parts.append(f"Each item of `{setting.key}` is a table:")
                parts.append(described(item.leaves(), f"{item.key}."))
    return "\n\n".join(parts)


def presets():
    values = {
        name: dict(configuration.flattened(configuration.config_at_birth({"preset": name})))
        for name in PRESETS
    }
    keys = dict.fromkeys(key for changes in PRESETS.values() for key in changes)
    rows = [
        [f"`{key}`", *(str(values[name][key]).replace("None", "unset") for name in PRESETS)]
        for key in keys
    ]
    return table(["Key", *(f"`{name}`" for name in PRESETS)], rows)


def pages():
    """Each page with a generated table, as it should read."""
    texts = {}
    for page, name, content in (
        ("configuration.md", "settings", settings()),
        ("configuration.md", "presets", presets()),
        ("metrics.md", "arrays", table(ARRAY_HEADER, array_rows())),
        ("cohorts.md", "study", described(settings_of(StudyFile).leaves())),
    ):
        path = ROOT / "docs" / page
        start, end = f"<!-- make reference: {name} -->", "<!-- end -->"
        before, _, rest = (texts.get(path) or path.read_text()).partition(start)
        texts[path] = f"{before}{start}\n{content}\n{end}{rest.split(end, 1)[1]}"
    return texts


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
