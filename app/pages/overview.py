"""The figures of all jobs: what was saved, whether stopping early was right, and what people said."""

from fastapi import Request, Response

from earlyvote.pages.formats import tenth
from earlyvote.pages.responses import Format, download, render
from earlyvote.pages.routing import TheBackend, find_job, router
from earlyvote.review import audit_report, blind_audits, queue
from earlyvote.review.error_rates import MOST_VERDICTS, error_rates
from earlyvote.review.overview import live_jobs, overview

routes = router()
_LIVE_JOBS = 8


@routes.get("")
@routes.get("/")
def show_overview(request: Request, backend: TheBackend) -> Response:
    with backend.database.read() as connection:
        live = live_jobs(connection, _LIVE_JOBS + 1)
        audited = blind_audits.newest(connection)
        return render(
            request,
            "overview",
            sums=overview(connection),
            audits=audit_report.overall_report(connection, audited),
            by_day=audit_report.reports_by_day(connection, audited),
            live=live[:_LIVE_JOBS],
            more_live=len(live) > _LIVE_JOBS,
            waiting=queue.count(connection, queue.Filter()),
            drift=request.app.state.drift.raised(),
        )


@routes.get("/audits")
def export_audits(backend: TheBackend, format: Format = "csv") -> Response:
    with backend.database.read() as connection:
        by_day = audit_report.reports_by_day(connection)
    rows = [{"day": str(day), **report.model_dump()} for day, report in by_day.items()]
    columns = ("day", "audited", "changed", "changed_share", "upper_bound", "unfinished")
    return download("audits", columns, rows, format)


@routes.get("/feedback")
def show_feedback(
    request: Request, backend: TheBackend, job: str = "", format: Format | None = None
) -> Response:
    chosen = find_job(job, backend) if job else None
    with backend.database.read() as connection:
        rates = error_rates(connection, chosen)
    groups = {
        "samples": {str(samples): rate for samples, rate in rates.by_samples.items()},
        "vote_ratio": {tenth(ratio): rate for ratio, rate in rates.by_ratio.items()},
    }
    if format:
        rows = [
            {"by": by, "group": group, **rate.model_dump()}
            for by in groups
            for group, rate in groups[by].items()
        ]
        return download("feedback", ("by", "group", "judged", "wrong", "error_rate"), rows, format)
    whole = rates.overall.judged < MOST_VERDICTS
    return render(request, "feedback", job=chosen, overall=rates.overall, groups=groups, whole=whole)
