"""Where jobs live and who works on them: a cluster, or this machine alone."""

import os
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from urllib.parse import urlsplit

from earlyvote.models.catalog import Catalog
from earlyvote.models.database import Database
from earlyvote.models.jobs import Job
from earlyvote.models.messages import WorkerInfo
from earlyvote.voting.errors import InputError

DATABASE_URL, REDIS_URL = "EARLYVOTE_DATABASE_URL", "EARLYVOTE_REDIS_URL"


class Backend(ABC):
    database: Database
    catalog: Catalog
    embedded: bool

    @abstractmethod
    def wake(self) -> None:
        """Say that there is new work.

        It never fails: a worker's timer finds the work within a second anyway.
        """

    @abstractmethod
    def workers(self) -> dict[str, WorkerInfo] | None:
        """The live workers, or None if this process cannot see them just now."""

    @abstractmethod
    def wait_for_news(self, seconds: float) -> None:
        """Sleep, but wake early if results may have been recorded. From one thread only."""

    @abstractmethod
    def check_same_models(self, aliases: list[str]) -> None:
        """Refuse a job that another process here would send to another model than the user means."""

    @abstractmethod
    def attending(
        self, job: Job | None, concurrency: int | None = None
    ) -> AbstractContextManager["Attendance"]:
        """Have this job, or all jobs, worked on for as long as the block runs."""


class Attendance:
    """On a cluster there is nothing to do: the workers attend to every job."""

    def is_shared(self) -> bool:
        """Whether another process is following the same job."""
        return False

    def is_working(self) -> bool:
        """Whether this process may still have calls in flight."""
        return False

    def hurry(self, seconds: float) -> None:
        """Start no more calls here, and wait only this long for those in flight when the block ends."""


def cluster_urls() -> tuple[str, str] | None:
    database_url, redis_url = (os.environ.get(name, "").strip() for name in (DATABASE_URL, REDIS_URL))
    if not database_url and not redis_url:
        return None
    if not database_url or not redis_url:
        missing = REDIS_URL if database_url else DATABASE_URL
        raise InputError(f"{missing} is not set. A cluster needs both {DATABASE_URL} and {REDIS_URL}.")
    if not database_url.startswith(("postgres://", "postgresql://", "postgresql+")):
        raise InputError(f"{DATABASE_URL} must look like postgresql://USER:PASSWORD@HOST/DATABASE.")
    if not redis_url.startswith(("redis://", "rediss://")):
        raise InputError(f"{REDIS_URL} must look like redis://HOST:6379/0.")
    check_url(DATABASE_URL, database_url)
    check_url(REDIS_URL, redis_url)
    return database_url, redis_url


def check_url(variable: str, url: str) -> None:
    """A parser would take a part of such a password for the host or port, and show it in its error."""
    try:
        parts = urlsplit(url)
        stray = (parts.password or "") + parts.path + parts.fragment
        whole = parts.port != 0 and "@" not in stray
    except ValueError:
        whole = False
    if not whole:
        raise InputError(
            f"{variable} is not a valid URL. Check the port, and percent-encode the user and password: "
            "@ is %40, / is %2F, # is %23, ? is %3F and % is %25."
        )


def open_backend() -> Backend:
    if urls := cluster_urls():
        from earlyvote.cluster import Cluster

        return Cluster(*urls)
    from earlyvote.home import Home

    return Home()
