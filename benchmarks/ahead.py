"""What `--ahead` costs, and how much sooner hard questions are answered, with heavy-tailed call times.

python -m benchmarks.ahead
"""

from benchmarks import rig

QUESTIONS = 300
MEDIAN_SECONDS, SPREAD = 0.5, 0.8
"""Each sample's time is log-normal, and a call for several takes as long as its slowest."""


def main():
    with rig.Model() as model:
        for hard in (True, False):
            print(f"\n{'Hard (55% right)' if hard else 'Ordinary'} questions: ahead, extra samples, p50, p95")
            plain = None
            for ahead in (0, 1, 2, 4, 8, 17):
                with rig.embedded(model.url(MEDIAN_SECONDS, spread=SPREAD)) as site:
                    rows = [{"question": "Hard " * hard + rig.question(n)} for n in range(QUESTIONS)]
                    ran = site.run(rows, "--ahead", ahead, "--seed", 0, "--audit", 0, "--concurrency", 6_000)
                    ended = dict(site.sql("SELECT position - 1, finished_at FROM results"))
                books = model.books()
                began = {}
                for number, start, _ in books["spans"]:
                    began[number] = min(start, began.get(number, start))
                waits = [ended[number] - began[number] for number in ended]
                tallies = [row["votes"] for row in ran.rows]
                figures = books["samples"], rig.percentile(waits, 0.5), rig.percentile(waits, 0.95)
                plain = plain or (*figures, tallies)
                if tallies != plain[3]:
                    raise SystemExit(f"--ahead {ahead} changed a tally")
                p50, p95 = (f"{figures[i]:.2f} s ({figures[i] / plain[i]:.2f})" for i in (1, 2))
                print(f"{ahead:>3}  {figures[0] / plain[0] - 1:+5.0%}  {p50}  {p95}", flush=True)


if __name__ == "__main__":
    main()
