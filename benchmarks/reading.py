"""What reading a completion costs, and whether the cost grows in step with hostile text."""

import json
import time
from collections.abc import Callable, Sequence

from earlyvote.voting.reading import Reader

WORKING = "Each of the 48 pallets carries 260 tins, so we multiply and then check the total. " * 25
INVOICE = {"properties": {name: {"type": "number"} for name in ("net", "tax", "total", "paid", "due")}}
RUNS = 3000


def hostile_texts(size: int) -> dict[str, str]:
    """Texts of about `size` characters that stall a careless parser, bare and after each kind of marker."""
    units = [
        *("9", "9^", "9!", "1,", "1 ", "1+", "1=", "(", "{", "[", '{"a":', '{"', "[1]", "{}", " ", "\n", "*"),
        *(
            "$",
            "\\",
            ". ",
            "A. ",
            "a or ",
            "\\frac{",
            "\\sqrt{",
            "\\boxed{",
            "\\text{",
            "<think>",
            "</think>",
        ),
        *(
            "Answer:",
            "the answer is ",
            "Score: x\n",
            "wait ",
            "答案是",
            "万",
            "not ",
            "1e999999999 ",
            "\0\ud800",
        ),
    ]
    frames = ("%s", "Answer: %s1", "\\boxed{%s}")
    return {frame % unit: frame % (unit * (size // len(unit))) for unit in units for frame in frames}


def seconds_each(work: Callable[[str], object], texts: Sequence[str]) -> float:
    start = time.process_time()
    for text in texts:
        work(text)
    return (time.process_time() - start) / len(texts)


def usual() -> None:
    labels = Reader(choices=[f"topic_{n}" for n in range(1000)])
    invoice = '{"net": %d, "tax": 2.5, "total": 12.5, "paid": 0, "due": 12.5}'
    rows = {
        "Answer: N, seen before": (Reader(), [f"\nAnswer: {n % 10}" for n in range(RUNS)]),
        "Answer: N, new": (Reader(), [f"\nAnswer: {n}" for n in range(RUNS)]),
        "Answer: one of 1,000 labels": (labels, [f"\nAnswer: topic_{n % 1000}" for n in range(RUNS)]),
        "Answer: text, new": (Reader(), [f"\nAnswer: Apollo {n}" for n in range(RUNS)]),
        "a boxed formula, new": (
            Reader(),
            [f"\n\\boxed{{\\frac{{\\sqrt{{{n}}}}}{{3}}}}" for n in range(RUNS)],
        ),
        "the answer is N, in prose": (Reader(), [f"So the answer is {n}." for n in range(RUNS)]),
        "five fields with a schema": (Reader(schema=INVOICE), ["\n" + invoice % n for n in range(RUNS)]),
    }
    responses = [json.dumps({"choices": [{"message": {"content": WORKING}}]})] * RUNS
    baseline = seconds_each(json.loads, responses)
    print(f"{'2 KB completion ending in':30} {'µs':>7}  times json.loads of its response")
    for name, (reader, endings) in rows.items():
        reader.read(WORKING + endings[-1])
        cost = seconds_each(reader.read, [WORKING + ending for ending in endings])
        print(f"{name:30} {cost * 1e6:7.1f}  {cost / baseline:.1f}")


def hostile() -> None:
    reader = Reader()
    small, large = (
        {name: seconds_each(reader.read, [text]) for name, text in hostile_texts(size).items()}
        for size in (100_000, 1_000_000)
    )
    worst = max(large, key=large.__getitem__)
    growth = sum(large.values()) / sum(small.values())
    print(f"{len(large)} hostile texts: 10 times the size takes {growth:.1f} times")
    print(f"as long; the slowest 1 MB, {worst!r} repeated, takes {large[worst]:.2f} s")


if __name__ == "__main__":
    usual()
    hostile()
