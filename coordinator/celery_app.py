"""The Celery app. Leases keep work alive, not the broker, so a message may be lost, late or doubled."""

from celery import Celery

from earlyvote.models.messages import PACK, Pack

COORDINATE, SAMPLE = "earlyvote.coordinate", "earlyvote.sample"
SHARED_QUEUE = "coordinate"
"""Where producers ask for a turn. Each worker also has a queue of its own, named by its id."""


def make_app(redis_url: str, prefix: str) -> Celery:
    app = Celery("earlyvote", set_as_current=False)
    app.conf.update(
        # Not `broker_url`, which a host application's CELERY_BROKER_URL would override.
        broker_read_url=redis_url,
        broker_write_url=redis_url,
        broker_transport_options={
            "global_keyprefix": prefix,
            "priority_steps": [0],
            "socket_timeout": 10,
            "socket_connect_timeout": 5,
            "socket_keepalive": True,
            "health_check_interval": 10,
            "max_retries": 0,
        },
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        task_publish_retry_policy={"max_retries": 1, "interval_start": 0},
        task_default_queue=SHARED_QUEUE,
        task_ignore_result=True,
        worker_prefetch_multiplier=0,
        worker_enable_remote_control=False,
        worker_disable_rate_limits=True,
        worker_hijack_root_logger=False,
    )
    return app


def send_pack(app: Celery, worker: str, pack: Pack) -> None:
    # The shown arguments would otherwise put users' questions in the logs.
    app.send_task(
        SAMPLE, [PACK.dump_json(pack).decode()], queue=worker, argsrepr="(pack)", ignore_result=True
    )


def ask_for_turn(app: Celery, queue: str = SHARED_QUEUE) -> None:
    app.send_task(COORDINATE, queue=queue, ignore_result=True)
