"""--config: a site's defaults, in TOML, under the names of the long options."""

from pathlib import Path
from typing import Any

import click

from coordinator.errors import BadInput

# Of `run`: one file serves `generate` too, which ignores these.
_RUN_ONLY = {"timeout", "detach", "format", "output", "redact", "full"}


def load(context: click.Context, _: click.Parameter, path: Path | None) -> None:
    if path is None:
        return
    import difflib
    import tomllib

    from coordinator.text_files import read_text_file

    try:
        # Text that was copied from a web page often has no-break spaces.
        table = tomllib.loads(read_text_file(path, "--config file").replace("\xa0", " "))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BadInput(f"{path} is not valid TOML: {error}") from error
    options = {
        name[2:]: option for option in context.command.params for name in option.opts if name.startswith("--")
    }
    del options["config"]
    defaults: dict[str, Any] = {}
    for key, value in table.items():
        name = key.strip().lower().replace("_", "-")
        if name in options:
            field = options[name].name or name
            if field in defaults:
                raise BadInput(f"{path}: {name} is given twice")
            defaults[field] = _checked(path, key, value, options[name], context)
        elif name not in _RUN_ONLY:
            nearest = difflib.get_close_matches(name, [*options, *_RUN_ONLY], 1, cutoff=0)[0]
            hint = (
                "keys go at the top, in no [section]"
                if isinstance(value, dict)
                else f"did you mean {nearest}?"
            )
            raise BadInput(f"{path}: unknown key {key!r}; {hint}")
    context.default_map = defaults


def _checked(path: Path, key: str, value: Any, option: click.Parameter, context: click.Context) -> Any:
    """As if it had been typed, except that a relative path starts from the file's own folder."""
    values = value if isinstance(value, list) else [value]
    is_flag = isinstance(option, click.Option) and option.is_flag
    if any(isinstance(item, list | dict) or (isinstance(item, bool) and not is_flag) for item in values):
        raise BadInput(f"{path}: {key} cannot be {value!r}")
    words = [str(item).strip() for item in values]
    if isinstance(option.type, click.Path):
        words = [str(path.parent / Path(word).expanduser()) for word in words]
    if not option.multiple and isinstance(value, list) and option.name not in ("nodes", "probes"):
        raise BadInput(f"{path}: {key} takes one value, not a list")
    typed = words if option.multiple else ",".join(words)
    try:
        option.type_cast_value(context, typed)
    except click.BadParameter as error:
        raise BadInput(f"{path}: {key}: {error.message}") from error
    return typed
