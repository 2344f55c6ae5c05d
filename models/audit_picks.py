"""Choosing audits on submission, blind to how a question will turn out."""

import secrets
from hashlib import blake2b

from sqlalchemy import Connection, func, select

from earlyvote.models.database import insert_rows
from earlyvote.models.plan import Plan
from earlyvote.models.rows import Row
from earlyvote.models.tables import audits

DEFAULT_RATE = 0.01
DEFAULT_MOST = 500
WARM_UP = ((200, 0.5), (2_200, 0.1))
"""Up to which row, and at what rate: about 100 audits to catch great harm, and 200 more for the subtler."""


class AuditPicker:
    """A question's lot is a hash of its prompt, so the same file run again buys no new audits."""

    def __init__(self, plan: Plan, warm_up: bool, fresh: bool, before: int) -> None:
        self._plan = plan
        self._capped = plan.settings.audit is None
        self._rate = DEFAULT_RATE if plan.settings.audit is None else plan.settings.audit
        self._warm_up_rates = [(rows - before, rate) for rows, rate in WARM_UP if warm_up]
        self._salt = secrets.token_bytes(16) if fresh else b""
        self._rows = 0
        self._random: list[tuple[float, int]] = []
        self._warm_up: list[int] = []

    def consider(self, row: Row) -> None:
        self._rows += 1
        if not self._rate:
            return
        prompt = self._plan.prompt(row)
        asked = str(prompt.messages) if prompt.messages else prompt.text
        lot = int.from_bytes(blake2b(asked.encode(), digest_size=8, salt=self._salt).digest()) / 2**64
        if lot < self._rate:
            self._random.append((lot, self._rows))
        elif any(self._rows <= rows and lot < rate for rows, rate in self._warm_up_rates):
            self._warm_up.append(self._rows)

    def store(self, connection: Connection, job: int, before: int) -> None:
        random = self._random
        if self._capped and random:
            picked = select(func.count()).where(audits.c.job == job, audits.c.kind == "random")
            random = sorted(random)[: max(0, DEFAULT_MOST - (connection.scalar(picked) or 0))]
        kinds = dict.fromkeys(self._warm_up, "warmup") | {row: "random" for _, row in random}
        rows = [
            {"job": job, "position": before + row, "kind": kind, "state": "waiting"}
            for row, kind in kinds.items()
        ]
        insert_rows(connection, audits, rows)
