"""What monitoring asks for."""

from fastapi import APIRouter
from sqlalchemy import select

from earlyvote.api.access import HEALTH
from earlyvote.api.errors import ErrorBody
from earlyvote.api.routing import TheService

health = APIRouter(tags=["Operations"])


@health.get(HEALTH, operation_id="check_health", responses={503: {"model": ErrorBody}})
def check_health(service: TheService) -> dict[str, str]:
    """Whether the server can reach its database. Needs no token."""
    with service.backend.database.read() as connection:
        connection.execute(select(1))
    return {"status": "ok"}
