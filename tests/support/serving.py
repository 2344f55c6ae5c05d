"""`earlyvote serve` on a free port.

server = Serving(site, "--model", "m")
with server.http(server.token("shop")) as http:
    http.get("/v1/jobs")
"""

import re
from contextlib import contextmanager

import httpx2

from earlyvote.models import tokens
from earlyvote.models.database import Database
from tests.support.model_server import ModelServer
from tests.support.site import Site, wait_until


class Serving:
    """It ends with its site, or with `site.stop(server.process)`."""

    def __init__(self, site, *flags, port=0):
        self.site = site
        self.process = site.start("serve", "--port", port, *flags)
        self.url = wait_until(self._announced)[1]

    def _announced(self):
        assert self.process.poll() is None, self.process.printed()
        return re.search(r'"url": "([^"]+)"', self.process.printed())

    def token(self, name, role="producer"):
        """Made in this process, which saves a start-up."""
        site = self.site
        database = Database(
            site.env.get("EARLYVOTE_DATABASE_URL") or f"sqlite:///{site.folder}/home/earlyvote.db"
        )
        with database.write() as connection:
            secret = tokens.create(connection, name, role)
        database.engine.dispose()
        return secret

    def http(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx2.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)


@contextmanager
def serving(folder, *flags, script=None, cluster=None, **models):
    """A site, its model and its server, for a module to share. `models` are as in `Site.configure`."""
    with ModelServer(script) as model, Site(folder, model.url) as site:
        site.configure(**models)
        if cluster:
            site.join(*cluster)
        server = Serving(site, *flags)
        server.model = model
        yield server
