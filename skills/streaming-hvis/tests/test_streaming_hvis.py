import runpy
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[1] / "scripts" / "streaming_hvis.py"
EXAMPLES = SCRIPT.parents[1] / "examples"
runpy.run_path(str(SCRIPT))  # The launcher finds the package.

from posterior_skills.contract import script_case  # noqa: E402


class TestScript(script_case.ScriptCase):
    script = SCRIPT

    def test_self_test_passes(self):
        assert self.call("self-test")["result"]["failed"] == 0

    def test_the_pump_drifts_on_tuesday(self):
        self.call("init", EXAMPLES / "baseline.csv", "--state", "pump", "--landmarks", 200)
        monday = self.call("add", EXAMPLES / "monday.csv", "--state", "pump")["result"]
        assert (monday["drifted"], monday["batch"]["most_novel_rows"][0]) == (False, 41)
        tuesday = self.call("add", EXAMPLES / "tuesday.csv", "--state", "pump")["result"]
        assert (tuesday["drifted_fields"], tuesday["n_seen"]) == (["vibration"], 500)

    def test_a_stream_must_be_started(self):
        assert self.call("status", "--state", "pump", status=2)["errors"][0]["code"] == "no_state"


if __name__ == "__main__":
    unittest.main()
