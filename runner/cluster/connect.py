"""Joining a cluster. Whoever can talk to a scheduler can run code on it, so only TLS will do."""

import importlib.metadata
import importlib.util
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from casekit.errors import CasekitError
from casekit.results.records import CONTROL_AGENTS
from runner.cluster.payload import require_safe_unpacking
from runner.planning.plan import Plan
from runner.planning.settings import Settings
from runner.trials.machines import Machines

CONNECT_SECONDS = 10


@contextmanager
def connected(plan: Plan) -> Iterator[Machines]:
    """Connect to the plan's scheduler, and give its workers as the machines of a run."""
    _require_safe(plan)
    if importlib.util.find_spec("distributed") is None:
        raise CasekitError("--scheduler needs Dask. Install casekit with its extra `cluster`.")
    from runner.cluster.launcher import WORKERLESS_SECONDS, Cluster

    with _client(plan.settings) as client:
        try:
            client.wait_for_workers(1, WORKERLESS_SECONDS)
        except TimeoutError as error:
            raise CasekitError(f"{plan.settings.scheduler} has no workers. Start some.") from error
        _require_tls_and_version(client)
        yield Cluster(client, plan.suite.variables)


def _require_safe(plan: Plan) -> None:
    settings = plan.settings
    if not (settings.scheduler or "").startswith("tls://"):
        raise CasekitError(_not_tls(f"--scheduler {settings.scheduler}"))
    if not (settings.tls_ca_file and settings.tls_cert):
        raise CasekitError(
            "--scheduler needs a client certificate. Give --tls-ca-file, --tls-cert and --tls-key."
        )
    if settings.no_sandbox and settings.agent not in CONTROL_AGENTS:
        raise CasekitError(
            "With --no-sandbox an agent could read its worker's certificate, and run code on the "
            "whole cluster. Leave it out, or split the run with --shard."
        )
    require_safe_unpacking()


def _client(settings: Settings) -> Any:
    from distributed import Client, Security

    # Dask logs a traceback for each fault that it also raises.
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    files = {
        "tls_ca_file": settings.tls_ca_file,
        "tls_client_cert": settings.tls_cert,
        "tls_client_key": settings.tls_key,
    }
    try:
        named = {name: str(path) for name, path in files.items() if path}
        security = Security(require_encryption=True, **named)  # type: ignore[no-untyped-call]
        return Client(  # type: ignore[no-untyped-call]
            settings.scheduler, security=security, timeout=CONNECT_SECONDS, set_as_default=False
        )
    except (OSError, ValueError) as error:
        raise CasekitError(
            f"Cannot connect to {settings.scheduler}: {error.__cause__ or error}. Check that the "
            "scheduler runs, and that its authority signed your certificate."
        ) from error


def _require_tls_and_version(client: Any) -> None:
    ours = importlib.metadata.version("casekit")
    try:
        listening = client.run_on_scheduler(_listening)
        versions = client.run(importlib.metadata.version, "casekit")
    except ImportError as error:
        raise CasekitError(f"Install casekit on the scheduler and every worker: {error}") from error
    for address in (*listening, *versions):
        if not address.startswith("tls://"):
            raise CasekitError(_not_tls(f"The cluster's address {address}"))
    for address, version in versions.items():
        if version != ours:
            raise CasekitError(f"Worker {address} has casekit {version}. Install {ours} there.")


def _listening(dask_scheduler: Any) -> list[str]:
    return [listener.listen_address for listener in dask_scheduler.listeners]


def _not_tls(what: str) -> str:
    return (
        f"{what} is not tls://, so an agent could reach it and run code outside its sandbox. "
        "Start the cluster with TLS and client certificates."
    )
