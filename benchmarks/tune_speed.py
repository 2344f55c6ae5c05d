"""The whole `earlyvote tune` command on 10,000 questions of 40 samples, beside a bare parse of the file."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from earlyvote.review.recordings import Recording, write_recordings

TUNE = "from earlyvote.cli.tune import tune; tune()"
PARSE = "import json, sys; [json.loads(line) for line in open(sys.argv[1])]"


def question(number: int) -> Recording:
    random = Random(number)
    right = random.betavariate(1.5, 0.5)
    answers = [str(number if random.random() < right else -random.randrange(6)) for _ in range(40)]
    tokens = [random.randrange(100, 4000) for _ in answers]
    return Recording(id=str(number), gold=str(number), answers=list(answers), tokens=tokens)


def seconds(program: str, *arguments: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", program, *arguments], check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "speed.jsonl"))
        write_recordings(path, map(question, range(10_000)))
        bare = seconds(PARSE, path)
        print(f"parsing the file alone: {bare:.2f} s")
        for reference in ("20", "40"):
            taken = seconds(TUNE, path, "--n-max", reference, "--html", str(Path(folder, "report.html")))
            print(f"tune --n-max {reference}: {taken:.2f} s, {taken / bare:.0f} times that (target: 5 s)")


if __name__ == "__main__":
    main()
