"""PolyChord's own files: ``root_dead-birth.txt``, ``root.txt`` and ``root_equal_weights.txt``."""

import re
from dataclasses import replace
from pathlib import Path

from posterior_skills.io.samplers.births import read_births
from posterior_skills.io.samplers.multinest import stated_evidence, weighted_run
from posterior_skills.io.samplers.paths import side_file, unpacked_name
from posterior_skills.posterior.run import SamplerRun

_EVIDENCE = re.compile(r"^\s*log\(Z\)\s*=\s*(\S+)\s*\+/-\s*(\S+)", re.MULTILINE)


def read(path: Path) -> SamplerRun:
    """The run in one of PolyChord's files, with the evidence in ``root.stats`` if that is there."""
    name = unpacked_name(path)
    root = re.sub(r"(_dead-birth|_equal_weights)?\.\w+$", "", name)
    if name.endswith("dead-birth.txt"):
        run = read_births(path, root, "polychord")
    else:
        run = weighted_run(path, root, "polychord")
    evidence = stated_evidence(side_file(path, ".stats", stems=[root]), _EVIDENCE)
    return replace(run, log_z=evidence[0], log_z_error=evidence[1]) if evidence else run
