"""What the validator and the self-test establish about ``export``."""

from collections.abc import Iterator
from pathlib import Path

from posterior_skills.contract.checks import Check, close, equal, holds
from posterior_skills.contract.operation import AnyOperation
from posterior_skills.contract.receipts import Run
from posterior_skills.contract.selftest import call, refuses
from posterior_skills.io.load import load_posterior
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import VERDICTS

_TARGETS = ("getdist", "arviz", "csv")


def check_export(run: Run) -> Iterator[Check]:
    """Read the files back, and compare them with the result. These hold whichever release made the run."""
    files = [path for path in run.outputs if path.suffix in (".txt", ".nc", ".csv")]
    yield holds("export_written", files, "The receipt lists no file of draws, which export writes.")
    if not files:
        return
    found = load_posterior(files)
    rows = len(found.samples) if isinstance(found, SamplePosterior) else 0
    yield equal("result_n_samples", run.result["n_samples"], rows)
    # Resampled or thinned draws may be judged worse than their source, and never better.
    claimed = run.result.get("trust", "ok")
    is_kept = VERDICTS.index(found.trust or "ok") >= VERDICTS.index(claimed)
    yield holds("result_trust", is_kept, f"The result says {claimed}, but the files read as {found.trust}.")


def export_test(operation: AnyOperation, folder: Path) -> Iterator[Check]:
    """Draws of 1 and 5 with weights 3 and 1 have mean 2 and variance 3 in every format."""
    axis = {"name": "dust mass", "bounds": [0, None], "label": "M_d"}
    draws = {"kind": "samples", "axes": [axis], "samples": [[1], [5]], "weights": [3, 1]}
    gaussian = {"kind": "gaussian", "axes": [{"name": "x"}], "mean": [2], "cov": [[3]], "trust": "unreliable"}
    for target in _TARGETS:
        for kind, source in (("draws", draws), ("gaussian", gaussian)):
            out = folder / f"{kind}_{target}"
            found = load_posterior(out / call(operation, posterior=[source], to=target, out=out)["name"])
            yield close(f"{target}_{kind}_moments", [found.mean[0], found.cov[0, 0]], [2, 3])
        yield equal(f"{target}_keeps_the_verdict", found.trust, "unreliable")
    yield refuses("invalid_request", operation, posterior=[draws], to="fits", out=folder / "refused")
