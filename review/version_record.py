"""A profile's version beside how its jobs have fared."""

from sqlalchemy import Connection

from earlyvote.review.audit_report import AuditReport, version_report
from earlyvote.review.blind_audits import Audit, in_version, of_version
from earlyvote.review.drift import Drift, version_flags
from earlyvote.review.overview import Overview, overview
from earlyvote.review.profiles import Profile


class VersionRecord(Profile):
    traffic: Overview
    """Of every job that named the version, even with flags on top."""
    audits: AuditReport
    drift: list[Drift]


def version_record(
    connection: Connection, profile: Profile, found: list[Audit] | None = None
) -> VersionRecord:
    """`found` saves reading the version's audits again."""
    its_audits = of_version(connection, profile) if found is None else found
    return VersionRecord(
        **profile.model_dump(),
        traffic=overview(connection, in_version(profile)),
        audits=version_report(profile, its_audits),
        drift=version_flags(connection, profile, its_audits),
    )
