"""The LiteLLM proxy with no database. It needs an environment of its own:

    examples/set_up.sh gateways/litellm_proxy
    examples/gateways/.venv-litellm_proxy/bin/pytest --flowbudget-impl=THIS_FILE

Its command takes ten seconds to start, nearly all of it imports. So this file imports it once, and
each scenario serves it from a thread.
"""

import json
import os
import secrets
import socket
import threading
from pathlib import Path

# Or it fetches these tables at import.
TABLES = "MODEL_COST_MAP ANTHROPIC_BETA_HEADERS AUTOROUTER_PRESETS BLOG_POSTS POLICY_TEMPLATES"
os.environ |= {f"LITELLM_LOCAL_{table}": "True" for table in TABLES.split()}

import uvicorn  # noqa: E402
from litellm.proxy.proxy_server import app  # noqa: E402

unsupported = {"tokens"}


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
    os.environ["CONFIG_FILE_PATH"] = str(path)
    listener = socket.create_server(("127.0.0.1", 0))  # Calls wait here until it has started.
    server = uvicorn.Server(uvicorn.Config(app))
    threading.Thread(target=server.run, args=([listener],), daemon=True).start()
    return f"http://127.0.0.1:{listener.getsockname()[1]}", {"Authorization": f"Bearer {key}"}
