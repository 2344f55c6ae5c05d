"""Where a model's calls go and with which credentials, worked out once; and how to keep those unseen."""

import os
import re
from base64 import b64encode
from urllib.parse import quote
from urllib.request import getproxies, proxy_bypass

from yarl import URL

from earlyvote.models.catalog import OPENAI_URL, Model
from earlyvote.voting.text import clean
from earlyvote.workers.providers.base import CannotContinue

_HIDDEN = "[hidden]"
_LONGEST_SHOWN = 400
_TELLING_LENGTH = 8
_KEY_CHARACTER = r"[\w*.+/=%~-]"


class Endpoint:
    def __init__(self, model: Model) -> None:
        key = _key(model)
        try:
            base = URL(model.base_url)
            self.proxy = _proxy(base)
        except ValueError:
            raise CannotContinue("Cannot read base_url, HTTP_PROXY or HTTPS_PROXY as an address.") from None
        path = base.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self.url = base.with_user(None).with_path(path).with_query(base.query)
        self.headers = {"Content-Type": "application/json", "User-Agent": "earlyvote"}
        if key:
            header = model.api_key_header or ("api-key" if model.is_azure else "Authorization")
            self.headers[header.title()] = f"Bearer {key}" if header.lower() == "authorization" else key
        if login := _login(base):
            self.headers["Authorization"] = f"Basic {login}"
        self.key_advice = _key_advice(model.api_key_env, key)
        secrets = [key, *_credentials(base), *(_credentials(self.proxy) if self.proxy else ())]
        self._secrets = _secrets_pattern([secret for secret in secrets if secret])
        # Stand-in keys such as "ollama" are also ordinary words, which a sample may rightly hold.
        self._real_key = key if len(key) >= 2 * _TELLING_LENGTH else None

    def shown(self, text: object) -> str:
        """Text from a server or a library, made fit for a log or a row."""
        safe = clean(self._secrets.sub(_HIDDEN, str(text)))
        return safe if len(safe) <= _LONGEST_SHOWN else safe[:_LONGEST_SHOWN] + "..."

    def without_key(self, body: str) -> str:
        return body.replace(self._real_key, _HIDDEN) if self._real_key else body


def _key(model: Model) -> str:
    variable = model.api_key_env
    key = os.environ.get(variable, "").strip() if variable else ""
    if not (key.isascii() and key.isprintable()):
        raise CannotContinue(f"{variable} holds characters that no API key has. Set it again.")
    if variable and not key and (variable != "OPENAI_API_KEY" or model.address == OPENAI_URL):
        raise CannotContinue(f"There is no API key for {model.address}. {_key_advice(variable, key)}")
    return key


def _key_advice(variable: str | None, key: str) -> str:
    if variable is None:
        return "None was sent: name the variable that holds it as api_key_env in the model's settings."
    return f"{'Check' if key else 'Set'} {variable} in the environment that the work runs in."


def _proxy(url: URL) -> URL | None:
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(f"{url.host}:{url.port}"):
        return None
    address = URL(proxy if "://" in proxy else f"http://{proxy}")
    if address.scheme not in ("http", "https"):
        raise CannotContinue(f"A {address.scheme} proxy cannot be used. Set HTTPS_PROXY to an HTTP one.")
    return address


def _login(url: URL) -> str:
    pair = f"{url.user or ''}:{url.password or ''}"
    return "" if pair == ":" else b64encode(pair.encode()).decode()


def _credentials(url: URL) -> list[str]:
    in_query = (value for name, value in url.query.items() if name != "api-version")
    return [url.password or url.user or "", _login(url), *in_query]


def _secrets_pattern(secrets: list[str]) -> re.Pattern[str]:
    """Servers echo a key whole, cut short or starred out, so either end hides the word that it is in."""
    whole, ends = [], [r"\bsk-[\w*-]{6}", r"\w\*{4}"]
    for secret in [*secrets, *(quote(plain, safe="") for plain in secrets)]:
        whole.append(rf"(?<!\w){re.escape(secret)}(?!\w)")
        if len(secret) >= _TELLING_LENGTH:
            ends += re.escape(secret[:_TELLING_LENGTH]), re.escape(secret[-_TELLING_LENGTH:])
    word = rf"(?<!{_KEY_CHARACTER}){_KEY_CHARACTER}*?(?:{'|'.join(ends)}){_KEY_CHARACTER}*"
    return re.compile("|".join([*whole, word]))
