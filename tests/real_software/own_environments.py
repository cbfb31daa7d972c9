"""The heavy examples, each installed apart and run with nothing of the user's."""

import os
import socket
import subprocess
import sys
import time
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
    # The provider forwards nothing, so as a proxy it keeps any other request on this machine.
    offline |= {"HTTPS_PROXY": provider.url, "AWS_EC2_METADATA_DISABLED": "true"}
    return {"PATH": os.defpath, "HOME": str(home), **offline, **provider.environment}


def wait_until_listening(process, address):
    deadline = time.monotonic() + 300
    while not is_listening(address):
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.2)


def is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0
