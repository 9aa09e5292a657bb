"""PolyChord's own files: ``root_dead-birth.txt``, ``root.txt`` and ``root_equal_weights.txt``."""

import re
from pathlib import Path

from posterior_skills.io.samplers.births import read_births
from posterior_skills.io.samplers.multinest import weighted_run, with_stated_evidence
from posterior_skills.io.samplers.paths import sidecar, unpacked_name
from posterior_skills.posterior.samples import SamplePosterior

_EVIDENCE = re.compile(r"^\s*log\(Z\)\s*=\s*(\S+)\s*\+/-\s*(\S+)", re.MULTILINE)


def read(path: Path) -> SamplePosterior:
    """The run in one of PolyChord's files, with the evidence in ``root.stats`` if that is there."""
    name = unpacked_name(path)
    root = re.sub(r"(_dead-birth|_equal_weights)?\.\w+$", "", name)
    if name.endswith("dead-birth.txt"):
        run = read_births(path, root, "polychord")
    else:
        run = weighted_run(path, root, "polychord")
    return with_stated_evidence(run, sidecar(path, ".stats", stems=[root]), _EVIDENCE)
