"""Usage: kills.py FOLDER SEED COUNT. Runs the kill trials on the test double."""

import sys
from pathlib import Path

TREE = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(TREE / "bench"), str(TREE / "tests/gpu")]

from checks import kill_trials  # noqa: E402


def main(folder: str, seed: str, count: str) -> int:
    trials = kill_trials.plan(int(seed), int(count))
    calls, faults = kill_trials.run_trials(trials, ["scenario", "journal"], Path(folder), jobs=6)
    print(*faults, f"seed {seed}: {len(faults)} of {count} wrong; {calls} calls checked", sep="\n")
    return 0 if calls and not faults else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
