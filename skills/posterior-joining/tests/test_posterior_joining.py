import runpy
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[1] / "scripts" / "posterior_joining.py"
EXAMPLES = SCRIPT.parents[1] / "examples"
runpy.run_path(str(SCRIPT))  # The launcher finds the package.

from posterior_skills.contract import script_case  # noqa: E402


class TestScript(script_case.ScriptCase):
    script = SCRIPT

    def test_self_test_passes(self):
        assert self.call("self-test")["result"]["failed"] == 0

    def test_an_onset_is_appended(self):
        self.call("join", EXAMPLES / "source.json", EXAMPLES / "onset.json", "--out", "run")
        document = self.read("run/posterior.json")
        assert document["mean"] == [120, -45, 2, 300]
        assert document["cov"][3] == [0, 0, 0, 3600]

    def test_one_quantity_twice_is_refused(self):
        reply = self.call("join", EXAMPLES / "onset.json", EXAMPLES / "onset.json", status=2)
        assert reply["errors"][0]["code"] == "duplicate_axis"


if __name__ == "__main__":
    unittest.main()
