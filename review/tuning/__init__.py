"""Finds the cheapest setting that recordings can certify, without buying anything."""

from earlyvote.review.tuning.results import Candidate, Tuning
from earlyvote.review.tuning.search import tune
from earlyvote.review.tuning.settings import Setting
from earlyvote.review.tuning.trials import ModelRecordings, Trials

__all__ = ["Candidate", "ModelRecordings", "Setting", "Trials", "Tuning", "tune"]
