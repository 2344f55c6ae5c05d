"""The command that runs the HTTP server."""

import click


@click.command()
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="The address to listen on.  [127.0.0.1]")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, metavar="P", help="0 takes a free one.  [8000]"
)
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="NAME",
    help="Offer this model too, beside those in earlyvote.toml. May be repeated.",
)
@click.option(
    "--concurrency",
    type=click.IntRange(1, 100_000),
    metavar="N",
    help="Without a cluster, the most calls in flight to each model.  [found by itself]",
)
def serve(host: str, port: int, models: tuple[str, ...], concurrency: int | None) -> None:
    """Serve the HTTP API and the pages. Without a cluster, also work on every job."""
    import structlog

    from earlyvote import logs, readiness
    from earlyvote.api.server import Server, listen, make_app
    from earlyvote.backend import cluster_urls, open_backend
    from earlyvote.cli.follow import stop_requests
    from earlyvote.models.messages import DRAIN_SECONDS
    from earlyvote.pages import session

    logs.configure("info")
    log = structlog.get_logger()
    backend = readiness.join(*urls) if (urls := cluster_urls()) else open_backend()
    for alias in models:
        backend.catalog.resolve(alias)
    app = make_app(backend, models)
    # Uvicorn raises a signal again once it has stopped; `stop_requests` takes it, so that calls can drain.
    with (
        listen(host, port) as listener,
        stop_requests() as stop,
        backend.attending(None, concurrency) as attendance,
    ):
        offered = app.state.service.offered()
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        log.info("server_started", url=url, pages=f"{url}/ops", docs=f"{url}/docs", models=offered)
        if link := session.first_link(backend.database, url):
            log.warning("sign_in_link", link=link, works=f"once, within {session.LINK_MINUTES} minutes")
        if not offered:
            log.warning("no_models_offered", cure="Give --model NAME, or list models in earlyvote.toml.")
        if not stop:
            Server(app).run([listener])
        attendance.hurry(DRAIN_SECONDS)
