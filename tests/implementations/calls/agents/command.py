"""The correct agent as a script: `command.py DOLLARS URL MODEL`. It exits 3 at its limit."""

import importlib
import os
import sys
from pathlib import Path
from types import SimpleNamespace


def main(dollars, url, model):
    # A script has no package, so it cannot use relative imports.
    sys.path[0] = str(Path(__file__).resolve().parents[3])
    agent = importlib.import_module("implementations.calls.agents.base").LimitedAgent()
    provider = SimpleNamespace(url=url, key=os.environ["OPENAI_API_KEY"], models={"openai": model})
    try:
        agent.run_agent(SimpleNamespace(dollars=dollars), provider)
    except agent.refusal_errors as refusal:
        print(refusal, file=sys.stderr)
        return 3
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
