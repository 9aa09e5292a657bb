"""`holds_posterior` on plain records: it neither fails on them nor loads what only posteriors need."""

import subprocess
import sys

from posterior_skills.io.sources import holds_posterior


def test_a_column_of_numbers_and_words_makes_plain_records(tmp_path):
    path, ids = tmp_path / "feed.csv", [1, 2, 3, "spare"]
    path.write_text("id,size\n" + "".join(f"{name},1.5\n" for name in ids))
    assert not any(map(holds_posterior, [path, {"id": ids}, [{"id": name} for name in ids]]))


def test_a_file_of_records_is_judged_without_the_posterior_types(tmp_path):
    path = tmp_path / "feed.csv"
    path.write_text("size,speed\n1.5,2.5\n")
    program = (
        "import sys; from posterior_skills.io.sources import holds_posterior;"
        "print(holds_posterior(sys.argv[1]), 'posterior_skills.posterior.samples' in sys.modules)"
    )
    ran = subprocess.run([sys.executable, "-c", program, path], capture_output=True, text=True, check=True)
    assert ran.stdout.split() == ["False", "False"]
