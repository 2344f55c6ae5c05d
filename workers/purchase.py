"""Filling one order: as few calls as the server allows, each retried a bounded number of times."""

import asyncio
import random
from typing import Any

import structlog

from earlyvote.models.database import describe
from earlyvote.models.messages import Halt, Report, series_of
from earlyvote.models.samples import Delivery
from earlyvote.workers import copies
from earlyvote.workers.backlog import Ticket
from earlyvote.workers.caller import BUDGET_RETRY_SECONDS, Caller, NoMoneyYet, Stop, Unwanted
from earlyvote.workers.copies import CopyCheck
from earlyvote.workers.providers.base import (
    Adapted,
    BadQuestion,
    CannotContinue,
    Forbidden,
    PassingFault,
    SlowDown,
)
from earlyvote.workers.sample_rows import sample_rows

MOST_ATTEMPTS = 8
"""A failed call that may have been billed counts twice."""
_CANARY = "Reply with one random word."
log = structlog.get_logger()


class Purchase:
    def __init__(self, caller: Caller, copy_check: CopyCheck) -> None:
        self._caller, self._copy_check = caller, copy_check
        self._desk, self._lane, self._order = caller.desk, caller.lane, caller.order
        self._seen = set(self._order.seen)
        self._begun = self._order.begun
        self._siblings: list[asyncio.Task[None]] = []
        self._report = Report(self._order.id, "filled")

    async def fill(self) -> Report:
        await self._buy(self._order.slots)
        while self._siblings:
            await self._siblings.pop()
        return self._report

    async def _buy(self, slots: list[int]) -> None:
        try:
            await self._persist(slots)
        except Unwanted:
            self._give_back()
        except Stop as stop:
            self._halt(stop.kind, stop.cause)
        except CannotContinue as error:
            self._halt("provider", str(error))
        except BadQuestion as error:
            self._report.end, self._report.error = "failed", str(error)
        except Exception as error:
            log.exception("order_set_aside", order=self._order.id)
            self._report.end, self._report.error = "failed", f"Set aside after {describe(error)}"

    async def _persist(self, slots: list[int]) -> None:
        attempts = refusals = 0
        while slots:
            self._check_wanted()
            ticket = await self._caller.wait_for_room(len(slots), self._begun)
            pause = 0.0
            try:
                self._check_wanted()
                slots = self._share_out(slots)
                slots = slots[await self._call(slots, ticket) :]
            except Adapted:
                pass
            except SlowDown as refusal:
                # To the back of the queue, or a question that is always turned away would block all others.
                self._begun = False
                refusals = await self._count_refusal(refusals, refusal)
            except NoMoneyYet:
                pause = BUDGET_RETRY_SECONDS
            except Forbidden as refusal:
                if await self._server_answers():
                    raise BadQuestion(
                        f"The server takes other calls, but forbids this one: {refusal.said}"
                    ) from None
                raise
            except PassingFault as fault:
                attempts = await self._count_attempt(attempts, fault)
                pause = random.uniform(0.5, 1) * min(0.125 * 2**attempts, 4)
            finally:
                self._lane.leave(self._order.job)
            if pause:
                await asyncio.sleep(pause)

    def _share_out(self, slots: list[int]) -> list[int]:
        """Keep as many slots as one call can fill, and start parallel calls for the rest."""
        self._begun = True
        size = self._lane.provider.max_n
        for start in range(size, len(slots), size):
            self._siblings.append(asyncio.create_task(self._buy(slots[start : start + size])))
        return slots[:size]

    async def _call(self, slots: list[int], ticket: Ticket) -> int:
        """Returns how many of the slots are now stored."""
        caller, order = self._caller, self._order
        request = caller.request(caller.plan.messages(order.prompt), len(slots), slots[0])
        reply, charge = await caller.send(request, ticket, order.purpose)
        try:
            reader = caller.plan.reader(order.prompt.choices)
            rows = sample_rows(series_of(order.id), slots, reply, charge, reader, caller.price)
            await self._mark_copies(rows)
        except Exception:
            await self._desk.deliveries.add(Delivery(charge._replace(purpose="discarded")))
            raise
        self._report.votes.update(
            await self._desk.deliveries.add(Delivery(charge, rows), caller.brief.urgent)
        )
        return len(rows)

    async def _mark_copies(self, rows: list[dict[str, Any]]) -> None:
        repeats = []
        for row in rows:
            if row["digest"] in self._seen and row["vote"] is not None:
                repeats.append(row)
            self._seen.add(row["digest"])
        if repeats and await self._copy_check.is_copying(self._caller):
            if not self._caller.brief.keeps_copies:
                raise Stop("copies", copies.CAUSE.format(model=self._lane.model.alias))
            for row in repeats:
                row["finish"] = "copy"

    async def _count_attempt(self, attempts: int, fault: PassingFault) -> int:
        """A fault counts against the question only while the server answers other calls."""
        health = self._lane.health
        if health.down and not (self._lane.in_flight == 1 and await self._server_answers()):
            if health.out_of_patience:
                health.start_over()
                raise Stop("provider", f"The server of {self._lane.model.alias} stays down: {fault}")
            return attempts
        attempts += 2 if fault.maybe_billed else 1
        if attempts >= MOST_ATTEMPTS:
            raise BadQuestion(f"Gave up after repeated faults. The last: {fault}")
        return attempts

    async def _count_refusal(self, refusals: int, refusal: SlowDown) -> int:
        """Counts only where the server answers a tiny call just after it turned this one away, and says no
        why.
        """
        if not refusal.vague or self._lane.in_flight > 1 or not await self._server_answers():
            return refusals
        if refusals + 1 >= MOST_ATTEMPTS:
            raise BadQuestion(f"The server takes other calls, but never this one: {refusal}")
        return refusals + 1

    async def _server_answers(self) -> bool:
        try:
            await self._caller.probe(_CANARY, patient=False)
        except BadQuestion:
            self._lane.health.start_over()
        except (PassingFault, SlowDown):
            return False
        return True

    def _check_wanted(self) -> None:
        desk, job = self._desk, self._order.job
        if desk.draining or job in desk.stopped or self._standing_halt() or self._report.end != "filled":
            raise Unwanted

    def _standing_halt(self) -> Halt | None:
        halt = self._desk.halts.get(self._order.job)
        return halt if halt and halt.revision >= self._caller.brief.revision else None

    def _give_back(self) -> None:
        if self._report.end == "filled":
            self._report.end = "returned"
        self._report.halt = self._standing_halt()

    def _halt(self, kind: str, cause: str) -> None:
        job = self._order.job
        self._desk.halts[job] = self._standing_halt() or Halt(job, self._caller.brief.revision, kind, cause)
        self._lane.evict(job)
        self._give_back()
