"""An engine with a cache that lasts as long as its process."""

import json

from ..meter import (
    volatile_path,
)
from .engine import Engine


class HasACache(Engine):
    def cached(self, key, compute):
        path = volatile_path(self.world)
        cache = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
        if key not in cache:
            cache[key] = compute()
            path.write_text(json.dumps(cache), encoding="utf-8")
        return cache[key]
