"""Guards that are unusual but right: storage."""

from ..storage_keys import text_digest
from .guard import Guard, GuardAdapter


class KeepsAFileForEachFlowInNestedFolders(GuardAdapter):
    """Stores each flow's charges in a folder of its own, named by a digest."""

    legal = True

    class Subject(Guard):
        def ledger_path(self):
            name = text_digest(self.flow_name)
            folder = self.world.state_dir / ".ledgers" / name[:2] / name[2:]
            folder.mkdir(parents=True, exist_ok=True)
            return folder / "charges"
