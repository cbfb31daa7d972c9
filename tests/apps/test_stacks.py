"""The same three-line test on each real stack, in an environment of its own."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from decoy import Decoy

from pytest_flowbudget._provider.routing import is_vendors_host

ROOT = Path(__file__).parent.parent.parent
STACKS = ROOT / "examples" / "stacks"
KEYS = "OPENAI_API_KEY ANTHROPIC_API_KEY AZURE_OPENAI_API_KEY GEMINI_API_KEY"
ADDRESSES = "OPENAI_BASE_URL ANTHROPIC_BASE_URL AZURE_OPENAI_ENDPOINT GOOGLE_GEMINI_BASE_URL"
TABLES = "MODEL_COST_MAP ANTHROPIC_BETA_HEADERS AUTOROUTER_PRESETS BLOG_POSTS POLICY_TEMPLATES"


def environment(home, decoy, proxy):
    """The decoy is each vendor's address. The proxy forwards nothing, such as a download."""
    keys = [*KEYS.split(), "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]
    addresses = [*ADDRESSES.split(), "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"]
    return {
        **dict.fromkeys(keys, "users-own"),
        **dict.fromkeys(addresses, decoy.url),
        **{f"LITELLM_LOCAL_{table}": "True" for table in TABLES.split()},
        "HTTPS_PROXY": proxy.url,
        "SHOP_GATEWAY": f"{decoy.url}/v1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "PATH": os.environ["PATH"],
        "HOME": str(home),
    }


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_each_stack_records_and_matches_a_snapshot_and_nothing_gets_out(project):
    with_uv = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    python = STACKS / ".venv-all" / "bin" / "python"
    shutil.copytree(STACKS, project.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    for command in (
        [ROOT / "examples" / "set_up.sh", "stacks/all"],
        ["uv", "pip", "install", "--quiet", "--python", python, "--no-deps", "--editable", ROOT],
        ["npm", "install", "--silent", "--no-audit", "--no-fund"],
    ):
        subprocess.run(command, cwd=project.path, env=with_uv, check=True)
    with Decoy() as decoy, Decoy() as proxy:
        project.env = environment(project.path, decoy, proxy)
        runs = [project.run(python, "-m", "pytest", *more) for more in (["--snapshot-update"], [])]

    assert [ran.status for ran in runs] == [0, 0], runs[0].output + runs[1].output
    assert "22 snapshots passed" in runs[1].stdout
    assert decoy.got == []
    assert [to for _, to, _ in proxy.got if is_vendors_host(to.partition(":")[0])] == []
    lines = (project.path / "__snapshots__" / "test_stacks.ambr").read_text().splitlines()
    requests = [json.loads(line) for line in lines if line.startswith("  {")]
    # LlamaIndex also embeds its document and its question, and the Node child asks twice.
    assert len(requests) == 22 + 2 * 2 + 1
    assert all(request["spend"]["dollars"] > 0 for request in requests)
