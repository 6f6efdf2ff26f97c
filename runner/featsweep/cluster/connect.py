"""From the `cluster` settings to an executor."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from distributed import Client, Security
from distributed.versions import VersionMismatchWarning

from featsweep.cluster.embedded import Embedded
from featsweep.cluster.executor import DaskExecutor
from featsweep.cluster.quiet import quiet_dask
from featsweep.compiling import TOPIC
from featsweep.config.schema import ClusterConfig
from featsweep.console import Console
from featsweep.errors import ClusterError
from featsweep_algorithms.core.errors import InputError


@contextmanager
def connect(
    config: ClusterConfig, embedded: Embedded | None, folder: Path, console: Console
) -> Iterator[DaskExecutor]:
    with quiet_dask(), ExitStack() as stack:
        queue = spare = None
        security: Security | None
        if embedded:
            contact = embedded.contact()
            security = _security(contact["certificate"], contact["certificate"], contact["key"])
            address, slots, spare = contact["address"], contact["slots"], contact["spare"]
            if contact["dashboard"]:
                console.say(f"Dashboard: {contact['dashboard']}")
        elif config.kind == "remote":
            address, security, slots = config.address, _given_security(config), 0
        else:
            from featsweep.cluster.jobqueue import open_queue

            queue = stack.enter_context(open_queue(config, _given_security(config), folder))
            address, security, slots = queue.address, queue.security, queue.slots
        client = _client(address, security, config.wait, direct=embedded is not None)
        stack.callback(_close, client)
        # Dask holds a message back for 10 ms after the last, which each step of a search would pay.
        client.scheduler_comm.interval = 0.001  # type: ignore[union-attr]
        client.subscribe_topic(TOPIC, lambda event: console.compiling())
        slots = slots or sum(client.nthreads().values()) or 1
        executor = DaskExecutor(client, config.wait, config.patience, slots, spare)
        stack.callback(executor.close)
        if queue:
            queue.follow(executor)
        yield executor


def _client(address: Any, security: Security | None, wait: float, direct: bool) -> Client:
    """`direct` skips the scheduler for data and results, which needs a route to each worker."""
    try:
        with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
            return Client(
                address,
                security=security,
                timeout=wait,
                set_as_default=False,
                direct_to_workers=direct,
            )
    except OSError as error:
        cause = f" ({error.__cause__})" if security and error.__cause__ else ""
        raise ClusterError(
            f"Could not reach a scheduler at {address} in {wait:g} s (cluster.wait){cause}. "
            "Check cluster.address and cluster.tls, and that `dask scheduler` runs there."
        ) from None
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"cluster.address={address}: {error}") from None


def _close(client: Client) -> None:
    # A scheduler that is out of reach must not hold up the exit.
    with suppress(TimeoutError):
        client.close(timeout=1)


def _given_security(config: ClusterConfig) -> Security | None:
    tls = config.tls
    if tls.ca_file is None or tls.cert is None:
        return None
    for file in (tls.ca_file, tls.cert, tls.key):
        if file and not Path(file).is_file():
            raise InputError(f"cluster.tls: there is no file {file}.")
    return _security(tls.ca_file, tls.cert, tls.key)


def _security(authority: str, certificate: str, key: str | None) -> Security:
    roles = ("client", "scheduler", "worker")
    return Security(
        require_encryption=True,
        tls_ca_file=authority,
        **{f"tls_{role}_cert": certificate for role in roles},
        **{f"tls_{role}_key": key for role in roles},
    )
