import runpy
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[1] / "scripts" / "posterior_sample_approximation.py"
runpy.run_path(str(SCRIPT))  # The launcher finds the package.

from posterior_skills.contract import script_case  # noqa: E402

LINE = {"theta": [[2 * x + 1] for x in (-1, 0, 1)], "x": [[-1], [0], [1]]}


class TestScript(script_case.ScriptCase):
    script = SCRIPT

    def fit(self, *flags, status=0):
        pairs = self.write("pairs.json", LINE)
        return self.call(
            "fit", "--model", "affine", "--simulations", pairs, "--out", "run", *flags, status=status
        )

    def test_self_test_passes(self):
        assert self.call("self-test")["result"]["failed"] == 0

    def test_fit_finds_a_line(self):
        self.fit("--observation", [0.5], "--sample-variance", 0.01)
        trace = self.read("run/training_trace.json")
        assert abs(trace["conditioned_mean"][0] - 2) < 1e-9
        assert trace["optimizer_state_changed"] is True

    def test_a_zero_rate_changes_nothing(self):
        self.fit("--observation", [0.5], "--learning-rate", 0)
        trace = self.read("run/training_trace.json")
        assert trace["params_before"] == trace["params_after"]
        assert trace["optimizer_state_changed"] is False

    def test_the_default_model_finds_both_modes_and_is_saved(self):
        lamp = SCRIPT.parents[1] / "examples" / "lamp.json"
        self.call("fit", "--simulations", lamp, "--observation", [2, 1, 0.4], "--steps", 150, "--out", "run")
        result = self.call("sample", "run", "--observation", [1, 0.67, 0.33])["result"]
        offset = result["observations"][0]["parameters"][0]
        assert abs(offset["mean"]) < 0.3
        assert abs(offset["std"] - 1.05) < 0.15

    def test_a_wrong_observation_writes_nothing(self):
        assert self.fit("--observation", [1, 2], status=2)["errors"][0]["code"] == "wrong_shape"
        assert not (self.folder / "run").exists()


if __name__ == "__main__":
    unittest.main()
