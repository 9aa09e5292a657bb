import runpy
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[1] / "scripts" / "posterior_summarization.py"
EXAMPLES = SCRIPT.parents[1] / "examples"
runpy.run_path(str(SCRIPT))  # The launcher finds the package.

from posterior_skills.contract import script_case  # noqa: E402


class TestScript(script_case.ScriptCase):
    script = SCRIPT

    def test_self_test_passes(self):
        assert self.call("self-test")["result"]["failed"] == 0

    def test_two_chains_are_one_run(self):
        result = self.call("summarize", EXAMPLES / "chain", "--out", "run")["result"]
        assert (result["trust"], result["n_chains"]) == ("ok", 2)
        summary = self.read("run/summary.json")
        assert abs(summary["mean"][summary["parameter_keys"].index("source--x")] - 121) < 1

    def test_the_burn_in_is_cut_by_default(self):
        kept = self.call("summarize", EXAMPLES / "chain", "--burn-in", 0)["result"]
        cut = self.call("summarize", EXAMPLES / "chain")["result"]
        assert kept["parameters"][2]["std"] > 2 * cut["parameters"][2]["std"]

    def test_a_missing_file_writes_nothing(self):
        reply = self.call("summarize", "absent.txt", "--out", "run", status=2)
        assert reply["errors"][0]["code"] == "file_not_found"
        assert not (self.folder / "run").exists()


if __name__ == "__main__":
    unittest.main()
