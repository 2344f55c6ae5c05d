import json
import re
import subprocess
import sys
from pathlib import Path

from tests.support.model_server import answer_after_arrow, error
from tests.support.site import KEY, wait_until

ROOT = Path(__file__).parents[2]
PRIVATE = "a private matter"


def documented_events():
    section = (ROOT / "docs/operations.md").read_text().partition("\n## Logs")[2].partition("\n## ")[0]
    return {name for row in re.findall(r"^\| (`.*?) \|", section, re.M) for name in re.findall(r"\w+", row)}


def test_a_workers_log_is_json_lines_with_no_key_and_no_question(cluster, model):
    def script(call):
        if "refused" in call.prompt:
            return error(400, f"Cannot take {call.prompt}", code="context_length_exceeded")
        if call.model == "locked":
            return error(401, f"Incorrect API key provided: {KEY}")
        return answer_after_arrow(call)

    model.script = script
    cluster.env["EARLYVOTE_LOG_LEVEL"] = "debug"
    (worker,) = cluster.start_workers()
    rows = [{"question": f"{PRIVATE} => 1"}, {"question": f"{PRIVATE}, refused"}]
    cluster.cli("submit", cluster.write("in.jsonl", rows), "--model", "m")
    cluster.cli("submit", cluster.write("one.jsonl", rows[:1]), "--model", "locked")
    wait_until(lambda: all(event in worker.printed() for event in ("job_done", "job_paused")))
    ran = cluster.stop(worker)

    lines = [json.loads(line) for line in ran.err.splitlines()]
    assert (ran.code, ran.out) == (0, "")
    assert all({"event", "level", "timestamp"} <= line.keys() for line in lines)
    assert {"worker_started", "worker_stopped"} <= {line["event"] for line in lines} <= documented_events()
    assert KEY not in ran.err
    assert PRIVATE not in ran.err


def test_a_librarys_message_gets_a_stable_name_and_loses_what_it_quotes():
    program = f"""
import logging, warnings
from earlyvote import logs
logs.configure("info")
logging.getLogger("celery.worker").error("Unknown task %s.\\n\\nThe body was: %s", "x", "{PRIVATE}")
warnings.warn("old")
"""
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)

    lines = [json.loads(line) for line in printed.stderr.splitlines()]
    assert [(line["event"], line["logger"], line["message"]) for line in lines] == [
        ("library_message", "celery.worker", "Unknown task x."),
        ("library_message", "py.warnings", "<string>:6: UserWarning: old"),
    ]


def test_the_docs_list_every_event():
    sources = [path for room in ("app", "coordinator", "workers") for path in (ROOT / room).rglob("*.py")]
    logged = re.compile(r'\.(?:debug|info|warning|error|exception)\(\s*"([a-z]+_\w+)"')
    events = {event for path in sources for event in logged.findall(path.read_text())}

    assert "job_done" in events
    assert events <= documented_events()
