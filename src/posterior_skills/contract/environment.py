"""What decides the last bits of the arithmetic. Runs that amplify those replay only where it is the same."""

import platform
from typing import Any

import numpy as np

from posterior_skills.aliases import JsonObject
from posterior_skills.version import __version__


def numerical_environment() -> JsonObject:
    """The release, NumPy, its BLAS with the kernel that it chose, and the processor type."""
    from threadpoolctl import threadpool_info

    built: Any = np.show_config(mode="dicts")
    blas = built["Build Dependencies"]["blas"]
    # NumPy's own BLAS comes first, so that importing SciPy, which has another, changes nothing.
    libraries = sorted(threadpool_info(), key=lambda library: "numpy" not in library["filepath"])
    kernel = [str(library.get("architecture", "")) for library in libraries if library["user_api"] == "blas"][
        :1
    ]
    return {
        "version": __version__,
        "numpy": np.__version__,
        "blas": " ".join([str(blas.get("name")), str(blas.get("version")), *kernel]),
        "processor": " ".join([platform.machine(), *built.get("SIMD Extensions", {}).get("found", ())]),
    }
