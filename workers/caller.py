"""One call to a model for one job: wait for room, reserve its cost, send it, and charge it."""

import asyncio
import itertools
import secrets
import time
from dataclasses import replace

from earlyvote.models.ledger import Charge, Wish
from earlyvote.models.messages import Brief, Order, Purpose
from earlyvote.models.plan import plan_for, why_no_budget
from earlyvote.models.samples import Delivery
from earlyvote.workers.backlog import Ticket
from earlyvote.workers.desk import Desk
from earlyvote.workers.lane import Lane
from earlyvote.workers.providers.base import Adapted, CallError, Reply, Request, SlowDown

_CHAT_TEMPLATE_TOKENS, _TOKENS_A_MESSAGE = 100, 10
_FEWEST_PROBE_TOKENS, _PROBE_TOKENS, _ROOMY_PROBE_TOKENS = 32, 256, 4_096
_PROBE_WAITS = 25
BUDGET_RETRY_SECONDS = 0.2
_HIGHER_BUDGET = "Go on with a higher --budget."
_arrivals = itertools.count()


class Stop(Exception):
    """The job cannot go on."""

    def __init__(self, kind: str, cause: str) -> None:
        self.kind, self.cause = kind, cause


class Unwanted(Exception):
    """The order goes back to the coordinator unfilled."""


class NoMoneyYet(Exception):
    """Calls in flight hold what is left of the budget, and may not need it all."""


class Caller:
    def __init__(self, desk: Desk, lane: Lane, order: Order) -> None:
        self.desk, self.lane, self.order = desk, lane, order
        self.plan = plan_for(self.brief.settings)
        self.price = lane.model.price(self.plan.settings.service_tier)

    @property
    def brief(self) -> Brief:
        return self.desk.briefs[self.order.job]

    def request(self, messages: list[dict[str, str]], n: int, first_slot: int) -> Request:
        settings = self.plan.settings
        return Request(
            messages,
            n,
            settings.temperature,
            self.token_limit,
            settings.seed,
            first_slot,
            settings.answer_schema,
            settings.service_tier,
            settings.params,
        )

    @property
    def token_limit(self) -> int | None:
        return self.plan.settings.max_tokens or (self.lane.model.token_limit if self.brief.budgeted else None)

    async def wait_for_room(self, samples: int, begun: bool) -> Ticket:
        """The lane's room is held until `lane.leave`."""
        size = self.plan.shared_size + self.order.prompt.size
        limit = self.token_limit or self.lane.model.params_token_limit
        ticket = self._ticket(0 if begun else 1, self.order.id, size // 4, limit, samples)
        if not await ticket.granted:
            raise Unwanted
        return ticket

    def _ticket(self, rank: int, order: str, prompt_tokens: int, limit: int | None, samples: int) -> Ticket:
        granted = asyncio.get_running_loop().create_future()
        ticket = Ticket(
            (rank, next(_arrivals)), self.order.job, order, prompt_tokens, limit, samples, granted
        )
        self.lane.queue(ticket)
        return ticket

    async def send(self, request: Request, ticket: Ticket, purpose: Purpose) -> tuple[Reply, Charge]:
        """The caller must deliver the charge."""
        call, model = secrets.randbits(63), self.lane.model
        charge = Charge(call, self.brief.budgeted, self.order.job, model.alias, purpose)
        if charge.reserved:
            request = replace(request, n=await self._reserve(call, request))
        started = time.monotonic()
        try:
            reply = await self.lane.provider.complete(request)
        except CallError as error:
            self.lane.failed(started, error)
            if charge.reserved:
                await self.desk.deliveries.add(Delivery(charge._replace(unconfirmed=error.maybe_billed)))
            raise
        self.lane.succeeded(started, reply, ticket)
        cost = self.price.cost(*reply.usage) if self.price else None
        return reply, charge._replace(calls=1, samples=len(reply.choices), cost=cost, **reply.usage._asdict())

    async def probe(self, question: str, number: int = 0, patient: bool = True, roomy: bool = False) -> Reply:
        """A tiny call beside the order. A `patient` one waits for as long as the server asks."""
        most = _ROOMY_PROBE_TOKENS if roomy else _PROBE_TOKENS
        limit = max(_FEWEST_PROBE_TOKENS, min(most, self.token_limit or most))
        request = replace(
            self.request([{"role": "user", "content": question}], 1, number), max_tokens=limit, schema=None
        )
        waits = 0
        while True:
            ticket = self._ticket(0, "", len(question) // 4, limit, 1)
            await ticket.granted
            try:
                reply, charge = await self.send(request, ticket, "probe")
            except (Adapted, SlowDown) as error:
                if patient or isinstance(error, Adapted):
                    continue
                raise
            except NoMoneyYet:
                # The calls that hold the money may be waiting for this very probe.
                if (waits := waits + 1) > _PROBE_WAITS:
                    raise Stop("budget", f"The budget is used up. {_HIGHER_BUDGET}") from None
                await asyncio.sleep(BUDGET_RETRY_SECONDS)
                continue
            await self.desk.deliveries.add(Delivery(charge), urgent=True)
            return reply

    async def _reserve(self, call: int, request: Request) -> int:
        if not self.price or not request.max_tokens:
            raise Stop("settings", why_no_budget(self.lane.model, self.plan.settings) or "")
        # No tokeniser makes more tokens than there are bytes.
        texts = [message["content"] for message in request.messages] + [str(request.schema or "")]
        prompt = _CHAT_TEMPLATE_TOKENS + sum(len(text.encode()) + _TOKENS_A_MESSAGE for text in texts)
        prompt_cost, sample_cost = self.price.cost(prompt, 0, 0), self.price.cost(0, 0, request.max_tokens)
        worker = self.desk.site.memory.worker
        grant = await self.desk.wishes.add(
            Wish(call, self.order.job, worker, prompt_cost, sample_cost, request.n)
        )
        if grant == "exhausted":
            most = f"${prompt_cost + sample_cost:.2g} at its limit of {request.max_tokens:,} tokens"
            raise Stop(
                "budget", f"The budget cannot cover the next call, which could cost {most}. {_HIGHER_BUDGET}"
            )
        if grant == "wait":
            raise NoMoneyYet
        return grant
