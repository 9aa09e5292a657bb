import runpy
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[1] / "scripts" / "posterior_schema_adaptation.py"
EXAMPLES = SCRIPT.parents[1] / "examples"
runpy.run_path(str(SCRIPT))  # The launcher finds the package.

from posterior_skills.contract import script_case  # noqa: E402


class TestScript(script_case.ScriptCase):
    script = SCRIPT

    def test_self_test_passes(self):
        assert self.call("self-test")["result"]["failed"] == 0

    def test_a_rate_goes_to_log_space(self):
        target = {"axes": [{"name": "rate", "unit": "kg/s", "space": "log"}]}
        model = ("--transformation-model", "joint_log_normal")
        self.call("adapt", EXAMPLES / "source.json", "--to", target, *model, "--out", "run")
        document = self.read("run/posterior.json")
        assert abs(document["mean"][0] - 0.662835) < 1e-6
        assert abs(document["cov"][0][0] - 0.060625) < 1e-6

    def test_a_missing_axis_is_not_invented(self):
        reply = self.call(
            "adapt", EXAMPLES / "source.json", "--to", EXAMPLES / "target.json", "--out", "run", status=2
        )
        assert "'onset'" in reply["errors"][0]["message"]
        assert not (self.folder / "run").exists()


if __name__ == "__main__":
    unittest.main()
