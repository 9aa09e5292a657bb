"""What decides the last bits of the arithmetic. Runs that amplify those replay only where it is the same."""

import platform
from typing import Any

import numpy as np

from posterior_skills.aliases import JsonObject
from posterior_skills.version import __version__


def numerical_environment() -> JsonObject:
    """The release, NumPy, its BLAS with the kernel that it chose, and the processor type."""
    build: Any = np.show_config(mode="dicts")
    blas = build["Build Dependencies"]["blas"]
    simd_extensions = build.get("SIMD Extensions", {}).get("found", ())
    blas_words = [str(blas.get("name")), str(blas.get("version"))]
    if (kernel := _blas_kernel()) is not None:
        blas_words.append(kernel)
    return {
        "version": __version__,
        "numpy": np.__version__,
        "blas": " ".join(blas_words),
        "processor": " ".join([platform.machine(), *simd_extensions]),
    }


def _blas_kernel() -> str | None:
    """The kernel that NumPy's BLAS chose for this processor; None if no BLAS can be found."""
    from threadpoolctl import threadpool_info

    libraries = [library for library in threadpool_info() if library["user_api"] == "blas"]
    # SciPy brings a BLAS of its own, and importing it must not change the answer.
    libraries = [library for library in libraries if "numpy" in library["filepath"]] or libraries
    return str(libraries[0].get("architecture", "")) if libraries else None
