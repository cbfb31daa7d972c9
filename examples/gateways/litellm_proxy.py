"""The LiteLLM proxy with no database. First run `examples/set_up.sh gateways/litellm_proxy`."""

import json
import os
import secrets
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

LITELLM = Path(__file__).parent / ".venv-litellm_proxy" / "bin" / "litellm"
# Or it fetches them when it starts.
TABLES = "MODEL_COST_MAP ANTHROPIC_BETA_HEADERS AUTOROUTER_PRESETS BLOG_POSTS POLICY_TEMPLATES"
OFFLINE = {f"LITELLM_LOCAL_{table}": "True" for table in TABLES.split()}

unsupported = {"tokens"}


@contextmanager
def connect(limit, provider):
    # Without a database a budget belongs to a deployment, so one deployment serves every model.
    budget = {"max_budget": float(limit.dollars), "budget_duration": "1d"}
    key = f"sk-{secrets.token_hex(24)}"
    config = {
        "general_settings": {"master_key": key},
        "model_list": [{"model_name": "*", "litellm_params": {"model": "*", **budget}}],
        "router_settings": {"num_retries": 0},  # Or each refusal takes five seconds.
    }
    path = Path(provider.state_dir, "config.yaml")
    path.write_text(json.dumps(config))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    argv = [LITELLM, "--config", path, "--host", address[0], "--port", str(address[1])]
    with subprocess.Popen(argv, env=os.environ | OFFLINE) as proxy:
        try:
            while not is_listening(address):
                if proxy.poll() is not None:
                    raise RuntimeError(f"the proxy exited with status {proxy.returncode}")
                time.sleep(0.1)
            yield f"http://{address[0]}:{address[1]}", {"Authorization": f"Bearer {key}"}
        finally:
            proxy.kill()


def is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0
