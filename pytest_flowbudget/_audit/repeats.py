"""Leaving out a run that another file has already told, as successive exports do."""

from collections.abc import Iterable, Iterator

from pytest_flowbudget._audit.envelope import Numbered

# A short id such as "r1" may well be used again for another run.
_SHORTEST_UNIQUE_ID = 16
_MOST_RUNS = 20_000


class Repeats:
    def __init__(self) -> None:
        self.runs = 0
        self._first_told_in: dict[str, str] = {}
        self._repeated_in: dict[str, set[str]] = {}

    def without(self, file: str, entries: Iterable[Numbered]) -> Iterator[Numbered]:
        for numbered in entries:
            run_id = numbered[1].get("run_id")
            if isinstance(run_id, str) and numbered[1]["type"] == "run.started":
                self._note(run_id, file)
            if not isinstance(run_id, str) or file not in self._repeated_in.get(run_id, ()):
                yield numbered

    def _note(self, run_id: str, file: str) -> None:
        if len(self._first_told_in) > _MOST_RUNS:
            self._first_told_in = dict(list(self._first_told_in.items())[_MOST_RUNS // 2 :])
            self._repeated_in = {
                id: files for id, files in self._repeated_in.items() if id in self._first_told_in
            }
        if (
            len(run_id) >= _SHORTEST_UNIQUE_ID
            and self._first_told_in.setdefault(run_id, file) != file
        ):
            self._repeated_in.setdefault(run_id, set()).add(file)
            self.runs += 1
