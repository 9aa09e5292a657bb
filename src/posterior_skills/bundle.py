"""Where the schemas, skill folders and examples lie."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent

# A wheel carries them inside the package. A checkout and an exported skill both have them two levels up.
BUNDLE = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]
SCHEMAS = BUNDLE / "schemas"
SKILLS = BUNDLE / "skills"
EXAMPLES = BUNDLE / "examples"
