"""bespokelabs-curator buying a given number of samples, one request each.

Runs in curator's own environment.
"""

import json
import os
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

# curator must reach nothing but the loopback model. litellm ships the tokeniser that it would download.
os.environ |= {
    "TIKTOKEN_CACHE_DIR": str(Path(find_spec("litellm").origin).parent / "litellm_core_utils" / "tokenizers"),
    "TELEMETRY_ENABLED": "false",
    "CURATOR_VIEWER": "0",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "HF_HUB_OFFLINE": "1",
}

from bespokelabs import curator


class Sampler(curator.LLM):
    def prompt(self, row):
        return row["question"]

    def parse(self, row, response):
        return {"question": row["question"], "text": response}


def main(file, samples, concurrency):
    with open(file) as lines:
        questions = [json.loads(line)["question"] for line in lines]
    rows = [{"question": questions[n % len(questions)], "slot": n} for n in range(samples)]
    limits = {
        "max_requests_per_minute": 10**7,
        "max_tokens_per_minute": 10**11,
        "max_concurrent_requests": concurrency,
    }
    sampler = Sampler(
        "gpt-4o-mini", backend="openai", backend_params={"base_url": os.environ["OPENAI_BASE_URL"], **limits}
    )
    with tempfile.TemporaryDirectory() as cache:
        began = time.process_time()
        assert len(sampler(rows, working_dir=cache).dataset) == samples
        print(f"\n{time.process_time() - began}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
