"""What monitoring asks for."""

from fastapi import APIRouter, Response
from sqlalchemy import select

from earlyvote import metrics
from earlyvote.api.access import HEALTH
from earlyvote.api.errors import ErrorBody, Refusal
from earlyvote.api.routing import Caller, TheService, router

routes = router("Operations")
health = APIRouter(tags=["Operations"])


@health.get(HEALTH, operation_id="check_health", responses={503: {"model": ErrorBody}})
def check_health(service: TheService) -> dict[str, str]:
    """Whether the server can reach its database. Needs no token."""
    with service.backend.database.read() as connection:
        connection.execute(select(1))
    return {"status": "ok"}


@routes.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def get_metrics(service: TheService, caller: Caller) -> Response:
    """For Prometheus. Needs an ops token."""
    if caller.role != "ops":
        raise Refusal(403, "The metrics need an ops token: earlyvote token create NAME --role ops")
    return Response(metrics.render(service.backend), media_type=metrics.CONTENT_TYPE)
