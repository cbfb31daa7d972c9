"""Flow engines that are unusual but right: journal."""

from .engine import Engine


class WritesNullsAndHeartbeats(Engine):
    """Gives optional fields as null, and follows every entry with one of a type of its own."""

    legal = True

    def write(self, entry_type, **fields):
        if entry_type == "step.completed":
            fields["status"] = None
        if "refusal" in fields:
            fields["refusal"] |= {"step": None, "message": None}
        super().write(entry_type, **fields)
        super().write("worker.heartbeat", id=fields.get("id"))
