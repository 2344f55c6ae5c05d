import heapq
import random

import pytest

from earlyvote.workers.capacity import Capacity


def simulate(capacity, calls, *, seed=0, parallel=None, cap=None, demand=10**6, seconds=5.0, tail=0.0):
    """Returns the limit after each call, the count of refusals and the share of `parallel` in use."""
    chance = random.Random(seed)
    free_at = [0.0] * (parallel or 0)
    flying, limits, now, refusals, work = [], [], 0.0, 0, 0.0
    while len(limits) < calls:
        while len(flying) < min(capacity.limit, demand):
            if cap and len(flying) >= cap:
                capacity.pushed_back(now, now)
                refusals += 1
                break
            size = chance.lognormvariate(0, 0.5)
            service = seconds * size * chance.lognormvariate(0, tail)
            end = (max(now, free_at[0]) if parallel else now) + service
            if parallel:
                heapq.heapreplace(free_at, end)
            heapq.heappush(flying, (end, now, int(200 * size), service))
        now, started, tokens, service = heapq.heappop(flying)
        work += service
        capacity.succeeded(started, now, tokens, len(flying) + 1)
        limits.append(capacity.limit)
    return limits, refusals, work / now / (parallel or 1)


@pytest.mark.parametrize("tail", [0.0, 1.0, 2.0])
@pytest.mark.parametrize("seed", range(3))
def test_a_large_deployment_is_filled_however_heavy_the_tail(seed, tail):
    limits, _, _ = simulate(Capacity(), 8000, seed=seed, tail=tail)
    assert limits[0] == min(limits) == 16
    assert 2048 < limits[-1] <= 4096


@pytest.mark.parametrize("parallel", [1, 4, 50])
@pytest.mark.parametrize("seed", range(3))
def test_a_server_that_queues_in_silence_is_kept_busy_with_a_short_queue(seed, parallel):
    limits, _, used = simulate(Capacity(), 8000, seed=seed, parallel=parallel)
    assert max(limits) <= max(64, 12 * parallel)
    assert parallel <= sorted(limits)[len(limits) // 2] <= 4 * parallel
    assert used > 0.85


def test_a_queue_of_a_few_milliseconds_is_ignored():
    limits, _, _ = simulate(Capacity(), 2000, parallel=1, seconds=0.001)
    assert max(limits) >= 256


@pytest.mark.parametrize("ceiling", [None, 500])
@pytest.mark.parametrize("cap", [3, 10, 100])
def test_the_limit_settles_just_under_a_cap_that_refuses(cap, ceiling):
    limits, refusals, _ = simulate(Capacity(ceiling), 5000, cap=cap)
    assert 0.9 * cap <= sorted(limits)[len(limits) // 2] <= cap
    assert refusals < 40


def test_a_limit_that_is_not_in_use_does_not_grow():
    limits, _, _ = simulate(Capacity(), 2000, demand=20)
    assert max(limits) == 32


def test_calls_refused_together_cut_once_and_the_ceiling_is_regained():
    capacity = Capacity(200)
    for call in range(200):
        capacity.pushed_back(-2.0, -1.0 + call / 1000)
    assert capacity.limit == 100
    limits, _, _ = simulate(capacity, 1000)
    assert limits[-1] == max(limits) == 200
