"""The folders and the environment of a subject, in which nothing real is within its reach."""

import os
import shutil
import site
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pytest_flowbudget._harness import leftovers
from pytest_flowbudget._provider.environment import confined
from pytest_flowbudget._provider.server import KEY, ProviderServer

_FOLDERS = ("home", "work", "state", "tmp", "certificates")
_FOLLOW_HOME = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME")
_REMOVED = (*_FOLLOW_HOME, "SSL_CERT_FILE")
_OUTPUT_SHOWN = 2000
# Without these, the SDKs of Gemini and Bedrock would not start, or would look for a real key.
_KEYS = ("GEMINI_API_KEY", "GOOGLE_API_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
_MADE_UP = dict.fromkeys(_KEYS, KEY) | {"AWS_EC2_METADATA_DISABLED": "true"}
_REGION = {"AWS_DEFAULT_REGION": "us-east-1"}


@dataclass(frozen=True)
class Workspace:
    """The paths and the URL stay for all scenarios, since an adapter may read them at import."""

    root: Path
    url: str

    @property
    def work(self) -> Path:
        return self.root / "work"

    @property
    def state(self) -> Path:
        return self.root / "state"

    @property
    def output(self) -> Path:
        return self.root / "output"

    @property
    def finished_calls(self) -> Path:
        """A byte for each of the kit's calls that has returned, for the provider to count."""
        return self.root / "finished"

    @property
    def overdue_flag(self) -> Path:
        """While it exists, a host is to end the scenario's fork."""
        return self.root / "overdue"

    def environment(self, environ: Mapping[str, str]) -> dict[str, str]:
        kept = {name: value for name, value in environ.items() if name not in _REMOVED}
        for name in {"PATH", "PYTHONPATH"} & kept.keys():
            kept[name] = os.pathsep.join(map(os.path.abspath, kept[name].split(os.pathsep)))
        homes = dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"), "home")
        folders = homes | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), "tmp")
        # The provider needs no certificates, and the SDKs load them slowly for every new client.
        folders["SSL_CERT_DIR"] = "certificates"
        kept |= {name: str(self.root / folder) for name, folder in folders.items()}
        # What `pip install --user` installed is under the real HOME.
        kept["PYTHONUSERBASE"] = site.getuserbase()
        return _REGION | confined(kept, self.url, KEY) | _MADE_UP

    def clear(self, *, as_imported: bool = False) -> None:
        """Empty the folders, or put them back as the adapter's import left them."""
        for name in _FOLDERS:
            shutil.rmtree(self.root / name, ignore_errors=True)
            (self.root / name).mkdir(exist_ok=True)
            if as_imported:
                _copy(self.root / "imported" / name, self.root / name)
        self.output.write_bytes(b"")

    def keep_as_imported(self) -> None:
        shutil.rmtree(self.root / "imported", ignore_errors=True)
        for name in _FOLDERS:
            _copy(self.root / name, self.root / "imported" / name)

    def last_output(self) -> str:
        with self.output.open("rb") as file:
            file.seek(max(self.output.stat().st_size - _OUTPUT_SHOWN, 0))
            return file.read(_OUTPUT_SHOWN).decode(errors="replace").strip()


def _copy(source: Path, target: Path) -> None:
    shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)


@contextmanager
def without_real_providers() -> Iterator[None]:
    """For an import in this process, which only reads the adapter's declarations."""
    with ProviderServer() as provider:
        workspace = Workspace(leftovers.new_folder(), provider.url)
        workspace.clear()
        before = dict(os.environ)
        during = workspace.environment(before)
        set_environment(during)
        try:
            yield
        finally:
            its_own = {name: value for name, value in os.environ.items() if name not in during}
            set_environment(its_own | before)


def set_environment(variables: Mapping[str, str]) -> None:
    os.environ.clear()
    os.environ.update(variables)
