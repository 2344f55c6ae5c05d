"""The Python client of `earlyvote serve`."""

from earlyvote.client.client import Client
from earlyvote.client.connection import ApiError, JobStopped
from earlyvote.client.job import Job
from earlyvote.client.shapes import Answer, Controls, Progress, Question, Settings, Verdict

__all__ = [
    "Answer",
    "ApiError",
    "Client",
    "Controls",
    "Job",
    "JobStopped",
    "Progress",
    "Question",
    "Settings",
    "Verdict",
]
