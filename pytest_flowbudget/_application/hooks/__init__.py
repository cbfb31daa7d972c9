"""A hook in each library that can send a request: a file for each, and its line in `HOOKS`.

A hook takes the library's module and the catcher, and gives the functions to put in place.
"""

from pytest_flowbudget._application.hooks import (
    aiohttp,
    botocore,
    grpc,
    httpcore,
    stdlib,
    urllib3,
    work,
)
from pytest_flowbudget._application.hooks.patching import Hook

HOOKS: dict[str, Hook] = {
    "httpcore": httpcore.hook,  # Below httpx.
    "httpcore2": httpcore.hook,
    "urllib3.connectionpool": urllib3.hook,  # Below requests and botocore.
    "aiohttp.connector": aiohttp.hook,
    "botocore.auth": botocore.hook,
    "grpc._channel": grpc.hook,
    "grpc.aio._channel": grpc.hook,
    "http.client": stdlib.hook_http_client,
    "socket": stdlib.hook_name_lookups,
    "threading": work.hook_threads,
    "asyncio.base_events": work.hook_tasks,
    "concurrent.futures.thread": work.hook_pools,
    "concurrent.futures._base": work.hook_callbacks,
}
