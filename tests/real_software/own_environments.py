"""The heavy examples, each installed apart and run with nothing of the user's."""

import os
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parent.parent.parent / "examples"
TABLES = "MODEL_COST_MAP ANTHROPIC_BETA_HEADERS AUTOROUTER_PRESETS BLOG_POSTS POLICY_TEMPLATES"


def installed(example):
    """The folder of its programs."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])  # For uv.
    subprocess.run([EXAMPLES / "set_up.sh", example], env=os.environ | {"PATH": path}, check=True)
    folder, name = example.split("/")
    return EXAMPLES / folder / f".venv-{name}" / "bin"


def clean_environment(home, provider):
    offline = {f"LITELLM_LOCAL_{table}": "True" for table in TABLES.split()}
    return {"PATH": os.defpath, "HOME": str(home), **offline, **provider.environment}
