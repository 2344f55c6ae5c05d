"""What jobs have spent, and the reservations that keep a budget."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from sqlalchemy import Connection, delete, func, select, update

from earlyvote.models import jobs
from earlyvote.models.database import among, insert_rows
from earlyvote.models.messages import Purpose
from earlyvote.models.tables import reservations, spend

_SUMS = ("calls", "samples", "input_tokens", "cached_tokens", "output_tokens", "cost")
_ADD_UP = "(job, model, purpose) DO UPDATE SET " + ", ".join(
    f"{name} = spend.{name} + excluded.{name}" for name in _SUMS
)


class Charge(NamedTuple):
    """How a call ended. With `calls` 0 nothing was billed, or, if `unconfirmed`, nobody knows."""

    call: int
    reserved: bool
    job: int
    model: str
    purpose: Purpose
    calls: int = 0
    samples: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0
    unconfirmed: bool = False


class Spend(NamedTuple):
    model: str
    purpose: Purpose
    calls: int
    samples: int
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    cost: float | None


class Wish(NamedTuple):
    """A call that wants to be sent under a budget."""

    call: int
    job: int
    worker: str
    prompt_cost: float
    sample_cost: float
    samples: int


Grant = int | Literal["wait", "exhausted"]
"""How many samples the call may ask for. `wait`: money held by calls in flight may come back."""


def settle(connection: Connection, charges: Sequence[Charge]) -> None:
    groups: dict[tuple[int, str, str], list[Charge]] = defaultdict(list)
    for charge in charges:
        if charge.calls:
            groups[charge.job, charge.model, charge.purpose].append(charge)
    # In one order, so that two workers cannot deadlock.
    rows = [
        {"job": job, "model": model, "purpose": purpose}
        | {name: total([getattr(charge, name) for charge in group]) for name in _SUMS}
        for (job, model, purpose), group in sorted(groups.items())
    ]
    insert_rows(connection, spend, rows, _ADD_UP)
    if ended := [charge.call for charge in charges if charge.reserved and not charge.unconfirmed]:
        connection.execute(delete(reservations).where(among(connection, reservations.c.call, ended)))
    if lost := [charge.call for charge in charges if charge.reserved and charge.unconfirmed]:
        connection.execute(
            update(reservations).where(among(connection, reservations.c.call, lost)).values(unconfirmed=True)
        )


def total(amounts: Sequence[float | None]) -> float | None:
    """A sum with an unknown part is unknown."""
    return None if None in amounts else sum(filter(None, amounts))


def spent(connection: Connection, job: int) -> list[Spend]:
    query = select(*(spend.c[name] for name in Spend._fields)).where(spend.c.job == job)
    return [Spend(*row) for row in connection.execute(query.order_by(spend.c.model, spend.c.purpose))]


def held(connection: Connection, job: int) -> tuple[float, float]:
    """What is reserved for calls in flight, and what stays charged for calls that were never answered."""
    query = select(reservations.c.unconfirmed, func.sum(reservations.c.amount)).where(
        reservations.c.job == job
    )
    amounts = [0.0, 0.0]
    for unconfirmed, amount in connection.execute(query.group_by(reservations.c.unconfirmed)):
        amounts[unconfirmed] = amount
    return amounts[0], amounts[1]


def reserve(connection: Connection, wishes: Sequence[Wish], again: bool) -> list[Grant]:
    if again:
        calls = [wish.call for wish in wishes]
        connection.execute(delete(reservations).where(among(connection, reservations.c.call, calls)))
    grants: dict[int, Grant] = {}
    rows = []
    for job in sorted({wish.job for wish in wishes}):
        budget = jobs.get(connection, job, lock=True).controls.budget or float("inf")
        # Reservations first: a call that is settled between the two reads counts twice, never not at all.
        in_flight, unconfirmed = held(connection, job)
        left = budget - in_flight - unconfirmed - sum(line.cost or 0 for line in spent(connection, job))
        for wish in (wish for wish in wishes if wish.job == job):
            sizes = range(wish.samples, 0, -1)
            if count := next((n for n in sizes if wish.prompt_cost + n * wish.sample_cost <= left), 0):
                amount = wish.prompt_cost + count * wish.sample_cost
                left, in_flight = left - amount, in_flight + amount
                rows.append(
                    {
                        "call": wish.call,
                        "job": job,
                        "worker": wish.worker,
                        "amount": amount,
                        "unconfirmed": False,
                    }
                )
            grants[wish.call] = count or ("wait" if in_flight else "exhausted")
    insert_rows(connection, reservations, rows)
    return [grants[wish.call] for wish in wishes]


def write_off(connection: Connection, job: int, live_workers: Collection[str]) -> None:
    """A dead worker's calls were sent and will never be answered."""
    orphans = [
        reservations.c.job == job,
        ~reservations.c.unconfirmed,
        reservations.c.worker.not_in(live_workers),
    ]
    connection.execute(update(reservations).where(*orphans).values(unconfirmed=True))
