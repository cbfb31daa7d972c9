"""botocore sends through urllib3, but would refuse to send a bearer token to the provider's URL."""

from collections.abc import Iterator
from typing import Any

from pytest_flowbudget._application.catcher import Catcher
from pytest_flowbudget._application.hooks.patching import Patch


def hook(auth: Any, catcher: Catcher) -> Iterator[Patch]:
    if not hasattr(auth, "BearerAuth"):
        return
    sign = auth.BearerAuth.add_auth

    def add_auth(self: Any, request: Any) -> None:
        if not request.url.startswith(f"{catcher.provider.url}/"):
            sign(self, request)

    yield Patch(auth.BearerAuth, "add_auth", add_auth)
