"""`flowbudget init`."""

import argparse
from pathlib import Path

from pytest_flowbudget._values.errors import InputError

_SCAFFOLDS = Path(__file__).parent / "scaffolds"
_NODE_MODULE = "flowbudget.mjs"


def main(options: argparse.Namespace) -> int:
    suffix = ".mjs" if options.node else ".py"
    adapter = Path(f"{options.kind}_adapter{suffix}")
    template = _SCAFFOLDS / f"{options.kind}{suffix}.template"
    if not template.exists():
        raise InputError(
            "an agent in any language needs no adapter: give 'agent:COMMAND LINE' to "
            "--flowbudget-impl. For a gateway, leave off --node and start it from connect."
        )
    files = {adapter: template.read_bytes()}
    if options.node:
        module, text = Path(_NODE_MODULE), (_SCAFFOLDS / _NODE_MODULE).read_bytes()
        if not (module.is_file() and module.read_bytes() == text):
            files[module] = text
    for path in files:
        if path.exists() or path.is_symlink():
            raise InputError(f"{path} exists, and init overwrites nothing. Move it away first.")
    try:
        for path, text in files.items():
            with path.open("xb") as file:
                file.write(text)
            print(f"wrote {path}")
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None
    source = f"'cmd:node {adapter}'" if options.node else adapter
    print(f'Fill in each place marked "fill in", then run: pytest --flowbudget-impl={source}')
    return 0
