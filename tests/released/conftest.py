import shutil
from pathlib import Path

import pytest

STORED = Path(__file__).parent / "v0_1_0" / "stored"


@pytest.fixture
def stored(cli, tmp_path):
    """Fill the folder that `cli` works in with a copy of all that 0.1.0 wrote."""
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
