"""The base of each skill's own test file, which must run in an exported folder without pytest."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

from posterior_skills.aliases import JsonObject


class ScriptCase(unittest.TestCase):
    """Drives `script` as a separate process, from a scratch folder."""

    script: Path

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def call(self, *arguments: object, status: int = 0) -> JsonObject:
        """The envelope of a call that must end with this exit status. Dicts and lists are passed as JSON."""
        words = [json.dumps(word) if isinstance(word, dict | list) else str(word) for word in arguments]
        done = subprocess.run(
            [sys.executable, self.script, *words], cwd=self.folder, capture_output=True, check=False
        )
        if done.returncode != status:
            self.fail(f"Exit status {done.returncode}, not {status}:\n{(done.stdout + done.stderr).decode()}")
        return dict(json.loads(done.stdout))

    def write(self, name: str, value: Any) -> str:
        """Put a JSON file in the scratch folder, and return its name."""
        (self.folder / name).write_text(json.dumps(value))
        return name

    def read(self, name: str) -> Any:
        """A JSON file in the scratch folder."""
        return json.loads((self.folder / name).read_bytes())
