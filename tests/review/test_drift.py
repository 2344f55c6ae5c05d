import random

from earlyvote.review.change_points import Stretch
from earlyvote.review.drift import changed_drift, samples_drift


def first_alarm(seed, check, draw, size, jobs):
    """The check is made after every job, as a metrics scrape would."""
    rng, history = random.Random(seed), []
    for job in range(1, jobs + 1):
        history.append(Stretch(job, size, sum(draw(rng, job) for _ in range(size))))
        if check(history)[0]:
            return job
    return None


def changes(share_in):
    return lambda rng, job: rng.random() < share_in(job)


def samples(hard_in):
    """Only the two extremes, which is the most that a number of samples can spread."""
    return lambda rng, job: 20 if rng.random() < hard_in(job) else 3


def certified(history):
    return changed_drift(history, 0.02)


def sampled(history):
    return samples_drift(history, 3, 20)


def test_steady_traffic_seldom_raises_a_flag_however_often_it_is_checked():
    for check, draw in [(certified, changes(lambda _: 0.02)), (sampled, samples(lambda _: 0.1))]:
        assert sum(bool(first_alarm(seed, check, draw, 100, 15)) for seed in range(100)) <= 2


def test_a_real_change_is_flagged_soon_after_it_and_never_before():
    worse = changes(lambda job: 0.01 if job <= 10 else 0.1)
    harder = samples(lambda job: 0.05 if job <= 10 else 0.25)
    for seed in range(10):
        assert 10 < first_alarm(seed, certified, worse, 100, 20) <= 18
        assert 10 < first_alarm(seed, sampled, harder, 200, 20) <= 15
