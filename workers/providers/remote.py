"""Any OpenAI-compatible server."""

import asyncio
import json
import socket
from functools import cached_property
from typing import Any

import aiohttp
from pydantic_core import to_json

from earlyvote.models.catalog import Model
from earlyvote.workers.providers.base import (
    BadQuestion,
    CannotContinue,
    PassingFault,
    Reply,
    Request,
    TimedOut,
)
from earlyvote.workers.providers.dialect import Dialect
from earlyvote.workers.providers.endpoint import Endpoint
from earlyvote.workers.providers.faults import Complaint, classify
from earlyvote.workers.providers.replies import read_reply

LARGEST_REPLY_BYTES = 64 * 2**20


class RemoteProvider:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._dialect = Dialect(model)
        self._session = aiohttp.ClientSession(
            # uvicorn closes idle connections after 5 s, and a call that meets the close counts as billed.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4, socket_factory=_lasting_socket),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=30),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    @property
    def max_n(self) -> int:
        return self._dialect.max_n

    @cached_property
    def _endpoint(self) -> Endpoint:
        return Endpoint(self._model)

    async def complete(self, request: Request) -> Reply:
        sent = self._dialect.body(request)
        response, text = await self._call(sent, self._model.deadline_seconds(request.service_tier))
        document = _parse(text)
        if response.status == 200 and isinstance(document, dict) and document.get("choices"):
            reply = read_reply(document, sent)
            self._dialect.note_choices(sent, len(document["choices"]))
            return reply
        if 300 <= response.status < 400:
            target = self._endpoint.shown(response.headers.get("Location", "another address"))
            raise CannotContinue(f"{self._model.address} redirects to {target}. Give that as the address.")
        if response.status == 200 and document is None:
            start = self._endpoint.shown(text.strip()[:1000]) or "it is empty"
            raise PassingFault(
                f"The reply from {self._model.address} is not JSON: {start}", maybe_billed=True
            )
        complaint = Complaint.read(response.status, response.headers, document, text)
        said = self._endpoint.shown(complaint)
        error = self._dialect.adapt(request, sent, complaint, said)
        raise error or classify(complaint, said, self._endpoint.key_advice)

    async def close(self) -> None:
        await self._session.close()

    async def _call(self, body: dict[str, Any], deadline: float) -> tuple[aiohttp.ClientResponse, str]:
        endpoint, address = self._endpoint, self._model.address
        # Causes are cut off (`from None`) because aiohttp's errors carry the request's headers.
        try:
            async with (
                asyncio.timeout(deadline),
                self._session.post(
                    endpoint.url,
                    data=to_json(body),
                    headers=endpoint.headers,
                    proxy=endpoint.proxy,
                    allow_redirects=False,
                ) as response,
            ):
                return response, endpoint.without_key(await _read(response))
        except aiohttp.ClientConnectorCertificateError as error:
            raise CannotContinue(
                f"The certificate of {address} is not trusted ({endpoint.shown(error.certificate_error)}). "
                "For a private authority, set SSL_CERT_FILE."
            ) from None
        except (
            aiohttp.ClientConnectorError,
            aiohttp.ConnectionTimeoutError,
            aiohttp.ClientHttpProxyError,
        ) as error:
            raise PassingFault(f"Cannot reach {address}: {endpoint.shown(error)}") from None
        except TimeoutError:
            message = f"No reply from {address} within {deadline:g} s (the model's timeout_seconds)."
            raise TimedOut(message, maybe_billed=True) from None
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as error:
            message = f"The call to {address} broke off: {endpoint.shown(error)}"
            raise PassingFault(message, maybe_billed=True) from None


async def _read(response: aiohttp.ClientResponse) -> str:
    body = bytearray()
    while chunk := await response.content.readany():
        body += chunk
        if len(body) > LARGEST_REPLY_BYTES:
            message = f"The reply is larger than {LARGEST_REPLY_BYTES // 2**20} MB. Set a token limit."
            raise BadQuestion(message, maybe_billed=True)
    return body.decode(errors="replace")


def _parse(text: str) -> Any:
    # The faster parsers refuse lone surrogates, which a model that is cut off inside an emoji produces.
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None


def _lasting_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    """NAT gateways drop a connection that is silent for a few minutes, as that of a long call is."""
    connection = socket.socket(*address[:3])
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    if hasattr(socket, "TCP_KEEPIDLE"):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 60)
    return connection
