"""Write the replication page.

Given the names of some papers, print their sections instead.
"""

import os
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from replication.artefacts import KEY
from replication.page import Section, page
from replication.workspace import Workspace

PAPERS = ("state_models", "anfis", "bonds", "swaptions", "generative")
PAGE = Path(__file__).parents[1] / "docs/evidence/replication.md"


def main(names: list[str]) -> None:
    if strangers := set(names) - set(PAPERS):
        sys.exit(f"Unknown paper {strangers.pop()}. Choose from: {', '.join(PAPERS)}.")
    data = Path(os.environ.get("EDGEPROOF_TEST_DATA", "missing"))
    if not (data / "fx").is_dir():
        sys.exit("The replication needs real data. Set EDGEPROOF_TEST_DATA to its folder.")
    sections: list[Section] = []
    # A new folder each time, or an earlier run's trials would be judged with these.
    with TemporaryDirectory(prefix="edgeproof-replication-") as scratch:
        work = Workspace(data.resolve(), Path(scratch))
        for name in names or PAPERS:
            sections.append(import_module(f"replication.{name}").replicate(work))
            if names:
                print(sections[-1], end="\n\n", flush=True)
    if not names:
        PAGE.write_text(page(sections, KEY), "utf-8")
        work.say(f"Wrote {PAGE}")


if __name__ == "__main__":
    main(sys.argv[1:])
