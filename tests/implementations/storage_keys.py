"""The dates and digests under which standalone engines and guards store their totals."""

import hashlib
import json
from datetime import datetime
from zoneinfo import ZoneInfo


def local_date(world):
    return datetime.fromtimestamp(world.now_ms() // 1000, ZoneInfo(world.zone)).date()


def text_digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


def today(world):
    return datetime.fromtimestamp(world.now_ms() // 1000, ZoneInfo(world.zone)).date().isoformat()


def digest(*parts):
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]
