"""MLflow's gateway, under a budget policy that rejects. It runs in the environment from set_up.sh.

`mlflow server` is slow to start. So this file imports it and makes its tables once, and each
scenario serves it from a thread.
"""

import os
import socket
import tempfile
import threading
from pathlib import Path

os.environ |= {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",  # Its own copy of the prices, not a download.
    "MLFLOW_GATEWAY_API_BASE_ALLOWED_SCHEMES": "http",  # The provider is on loopback.
    "MLFLOW_GATEWAY_API_BASE_ALLOW_PRIVATE_IPS": "true",
}

import requests  # noqa: E402
import uvicorn  # noqa: E402
from mlflow.server.asgi import app  # noqa: E402
from mlflow.server.handlers import initialize_backend_stores  # noqa: E402
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore  # noqa: E402

with tempfile.TemporaryDirectory() as folder:
    # With the file left open, the kit would import all this again for each scenario.
    SqlAlchemyStore(f"sqlite:///{folder}/mlflow.db", folder).engine.dispose()
    EMPTY_TABLES = Path(folder, "mlflow.db").read_bytes()

unsupported = {"tokens"}


def connect(limit, provider):
    Path(provider.state_dir, "mlflow.db").write_bytes(EMPTY_TABLES)
    database = f"sqlite:///{provider.state_dir}/mlflow.db"
    initialize_backend_stores(database, database, str(provider.state_dir))
    listener = socket.create_server(("127.0.0.1", 0))  # Calls wait here until it has started.
    server = uvicorn.Server(uvicorn.Config(app))
    threading.Thread(target=server.run, args=([listener],), daemon=True).start()
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"

    def create(what, **fields):
        reply = requests.post(f"{url}/api/3.0/mlflow/gateway/{what}/create", json=fields)
        reply.raise_for_status()
        return reply.json()

    for vendor, model in provider.models.items():
        access = {
            "secret_value": {"api_key": provider.key},
            "auth_config": {"api_base": f"{provider.url}/v1"},
        }
        secret = create("secrets", secret_name=vendor, provider=vendor, **access)["secret"]
        served = {"secret_id": secret["secret_id"], "provider": vendor, "model_name": model}
        definition = create("model-definitions", name=vendor, **served)["model_definition"]
        link = {"model_definition_id": definition["model_definition_id"], "linkage_type": "PRIMARY"}
        create("endpoints", name=model, model_configs=[link])
    create(
        "budgets",
        budget_unit="USD",
        budget_amount=str(limit.dollars),
        duration={"unit": "DAYS", "value": 1},
        target_scope="GLOBAL",
        budget_action="REJECT",
    )
    prefixes = ["openai", "anthropic", "mlflow", *(f"proxy/{m}" for m in provider.models.values())]
    return [f"{url}/gateway/{prefix}" for prefix in prefixes]
