import json
import runpy
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

SKILL = Path(__file__).resolve().parents[1]
SCRIPT = SKILL / "scripts" / "recovery_validation.py"
runpy.run_path(str(SCRIPT))  # The launcher finds the package.

from posterior_skills.contract import script_case  # noqa: E402

TRACE = {
    "loss_before": 1.0,
    "loss_after": 0.5,
    "params_before": [0.0, 0.0],
    "params_after": [0.1, 0.0],
    "optimizer_state_changed": True,
}


class TestScript(script_case.ScriptCase):
    script = SCRIPT

    def test_self_test_passes(self):
        assert self.call("self-test")["result"]["failed"] == 0

    def test_a_trace_alone_is_only_consistent(self):
        name = self.write("trace.json", TRACE)
        assert self.call("validate", name)["result"]["level"] == "consistent"
        reply = self.call("validate", name, "--min-level", "replayed", status=1)
        assert reply["errors"][0]["code"] == "level_too_low"

    def test_a_flipped_flag_fails(self):
        name = self.write("trace.json", TRACE | {"optimizer_state_changed": False})
        assert self.call("validate", name, status=1)["errors"][0]["code"] == "flag_matches_parameters"

    def test_the_gate_accepts_the_example_until_its_pairs_change(self):
        shutil.copytree(SKILL / "examples" / "attempt", self.folder / "attempt")
        gate = [sys.executable, SCRIPT.with_name("validate_recovery_experiment.py"), "attempt"]
        assert subprocess.run(gate, cwd=self.folder, capture_output=True, check=False).returncode == 0
        pairs = self.read("attempt/recovery/logs/simulation_pairs.json")
        pairs["theta"][0][0] += 0.1
        self.write("attempt/recovery/logs/simulation_pairs.json", pairs)
        done = subprocess.run(gate, cwd=self.folder, capture_output=True, check=False)
        assert done.returncode == 2
        assert json.loads(done.stdout)["errors"][0].startswith("loss_before")


if __name__ == "__main__":
    unittest.main()
