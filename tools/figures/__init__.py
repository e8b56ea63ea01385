"""Fills the marked regions of README.md and docs/ from the records in results/."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# The targets' table is worked out by the script that measures them.
sys.path.append(str(ROOT / "bench"))
