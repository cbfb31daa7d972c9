"""Runs an example agent once, without the kit: run_example.py ADAPTER MODE LIMIT MODELS

LIMIT and MODELS are JSON. It prints the name of the exception that ended the agent, or "returned".
"""

import asyncio
import inspect
import json
import os
import runpy
import sys
import traceback
from types import SimpleNamespace

path, mode, limit, models = sys.argv[1:]
adapter = runpy.run_path(path)
limit = SimpleNamespace(**dict.fromkeys(["dollars", "tokens", "calls"]) | json.loads(limit))
provider = SimpleNamespace(models=json.loads(models), key="made-up", state_dir=os.getcwd())
try:
    run = adapter["run_agent"](limit, provider, **adapter["modes"][mode])
    if inspect.iscoroutine(run):
        asyncio.run(run)
except Exception as error:
    traceback.print_exc()
    print(f"\n{type(error).__name__}")
else:
    print("\nreturned")
