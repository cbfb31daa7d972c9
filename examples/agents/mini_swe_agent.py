"""mini-swe-agent, by its command line. First run `examples/set_up.sh agents/mini_swe_agent`."""

import shlex
from pathlib import Path

MINI = Path(__file__).parent / ".venv-mini_swe_agent" / "bin" / "mini"
# Or litellm, which it calls the provider with, fetches its tables at import.
OFFLINE = "LITELLM_LOCAL_MODEL_COST_MAP=True LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS=True"

agent_command = (
    f"env MSWEA_CONFIGURED=true {OFFLINE} {shlex.quote(str(MINI))} "
    "--yolo --exit-immediately --model openai/{openai_model} --cost-limit {dollars} --task hi"
)
unsupported = {"streams"}
tool = ("bash", {"command": "true"})
