import gc
import os
import signal
import socket
import ssl
import subprocess
import sys
import time
import urllib.request
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client
from sklearn.datasets import load_wine

from featsweep import ReliefF, SequentialSelector, on_cluster
from featsweep.cluster import lending
from featsweep.cluster.connect import connect
from featsweep.cluster.embedded import Embedded
from featsweep.config.schema import ClusterConfig
from featsweep.console import Console
from featsweep.errors import ClusterError
from featsweep_algorithms.core.parcel import pack
from featsweep_algorithms.core.table import Stored
from support.harness import (
    FEATSWEEP,
    Processes,
    centroid,
    family,
    fits,
    free_port,
    remote,
    table_files,
    until,
)
from support.parts import Centroid

ONE_SEARCH = ["selector=sbs", "evaluation=none", "evaluation.inner_folds=2"]


@pytest.fixture(scope="module")
def client():
    """Of a cluster started with `dask scheduler` and two of `dask worker`."""
    with Processes() as processes:
        _, address = processes.scheduler()
        processes.worker(address)
        processes.worker(address)
        with Client(address, timeout=180, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=180)
            yield client


def tasks_run(client):
    return np.array(list(client.run(lambda dask_worker: dask_worker.state.executed_count).values()))


def test_tables_are_the_same_on_every_cluster(run, client):
    sweep = [
        "dataset=wine,diabetes",
        "selector=relieff,sbs,lvw,mrmr",
        "evaluation.folds=2",
        "max_k=6",
    ]
    expected = table_files(run(*sweep).folder)
    for cluster in (
        ["cluster=local", "cluster.workers=1"],
        ["cluster=local", "cluster.workers=2"],
        remote(client.scheduler.address),
    ):
        assert table_files(run(*sweep, *cluster).folder) == expected, cluster


def test_one_searchs_candidates_reach_every_worker(run, tmp_path):
    run(
        *ONE_SEARCH,
        *centroid(seconds=0.02, log=tmp_path / "log"),
        "cluster=local",
        "cluster.workers=2",
    )
    workers = {process for process, _, _ in fits(tmp_path / "log")}
    assert len(workers - {os.getpid()}) == len(workers) == 2


def test_estimators_fan_out_with_the_same_bits(client):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(3000, 60)), random.integers(2, size=3000)
    before = tasks_run(client)
    with on_cluster(client):
        spread = ReliefF().fit(X, y)
    assert (tasks_run(client) > before).all()
    np.testing.assert_array_equal(
        spread.feature_importances_, ReliefF().fit(X, y).feature_importances_
    )

    X, y = load_wine(return_X_y=True)
    search = SequentialSelector(
        Centroid(),
        n_features_to_select=7,
        direction="backward",
        scoring=lambda m, X, y: m.score(X, y),
    )
    with on_cluster(client):
        path = search.fit(X, y).path_
    pd.testing.assert_frame_equal(path, search.set_params(n_jobs=1).fit(X, y).path_)


def test_data_reaches_each_worker_once_and_leaves_with_the_run(run, client):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2000))).add_prefix("f")
    frame["y"] = np.arange(200) % 2
    sweep = ["selector=relieff,univariate", "k=3", "max_k=3", "seed=0,1"]

    def count_uploads(dask_worker):
        dask_worker.sizes, update = [], dask_worker.handlers["update_data"]

        def counted(data):
            dask_worker.sizes += [value.__sizeof__() for value in data.values()]
            return update(data)

        dask_worker.handlers["update_data"] = counted

    client.run(count_uploads)
    result = run(*sweep, *remote(client.scheduler.address), data=frame, target="y")
    assert set(result.summary["status"]) == {"ok"}
    for sizes in client.run(lambda dask_worker: dask_worker.sizes).values():
        assert 1 <= sum(sizes) / (200 * 2000 * 8) < 1.5
    until(lambda: not any(client.run(lambda dask_worker: len(dask_worker.data)).values()))


def test_a_deadly_candidate_fails_alone(run):
    frame = load_wine(as_frame=True).frame.iloc[:, [0, 1, 6, 12, 13]]
    frame.insert(2, "deadly", np.arange(178) % 3 + 0.5)
    search = [
        "selector=sfs",
        "k=2",
        "evaluation=none",
        "evaluation.inner_folds=2",
        *centroid(deadly=3),
    ]
    for cluster in (["cluster.workers=2"], ["cluster.workers=1", "cluster.threads=2"]):
        result = run(*search, "cluster=local", *cluster, data=frame, target="target")
        failed = result.candidates.dropna(subset="error")
        assert failed["features"].tolist() == [["deadly"]]
        assert "killed its worker" in failed["error"].item()
        assert result.summary["status"].item() == "ok"


def test_a_hung_task_is_run_again_elsewhere(run, tmp_path):
    search = [*ONE_SEARCH, *centroid(hang_once=tmp_path / "hung")]
    result = run(*search, "cluster=local", "cluster.workers=2", "cluster.patience=1")
    assert table_files(result.folder) == table_files(run(*search).folder)


def test_workers_may_join_late_freeze_and_all_vanish(run, processes, tmp_path):
    log = tmp_path / "log"
    search = [*ONE_SEARCH, *centroid(seconds=0.03, log=log), "report=false"]
    _, address = processes.scheduler()
    out = tmp_path / "r"
    driver = processes.featsweep(*search, *remote(address), "cluster.patience=1", f"out={out}")
    until((out / "journal.sqlite").exists)
    first = processes.worker(address)
    until(lambda: len(fits(log)) > 20)
    processes.kill(first)
    second = processes.worker(address)
    until(lambda: any(process == second.pid for process, _, _ in fits(log)))
    second.send_signal(signal.SIGSTOP)
    processes.worker(address)
    said = driver.communicate(timeout=300)[1]
    assert driver.returncode == 0, said
    assert table_files(out) == table_files(
        run(*search, "cluster=local", "cluster.workers=4").folder
    )


def test_no_scheduler_and_no_workers_are_told_apart(run, processes):
    with pytest.raises(ClusterError, match=r"Could not reach a scheduler at .* in 1 s"):
        run(*remote(f"tcp://127.0.0.1:{free_port()}"), "cluster.wait=1")
    _, address = processes.scheduler()
    Client(address, timeout=180, set_as_default=False).close()
    with pytest.raises(ClusterError, match="no usable worker for 3 s"):
        run(*remote(address), "cluster.wait=3")


def test_a_worker_with_another_version_is_refused_by_name(run, processes, tmp_path):
    metadata = tmp_path / "site" / "numba-0.1.dist-info" / "METADATA"
    metadata.parent.mkdir(parents=True)
    metadata.write_text("Name: numba\nVersion: 0.1\n")
    _, address = processes.scheduler()
    processes.worker(
        address, env={"PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), *sys.path])}
    )
    with pytest.raises(
        ClusterError, match=r"Refused worker tcp://127.0.0.1:\d+: it has numba 0.1 \(here"
    ):
        run(*remote(address), "cluster.wait=180")


def test_the_embedded_cluster_is_private(processes, tmp_path):
    slow = [*ONE_SEARCH, *centroid(seconds=1, log=tmp_path / "log"), f"out={tmp_path / 'r'}"]
    driver = processes.start(
        *FEATSWEEP, *slow, "cluster.dashboard=true", stdout=subprocess.PIPE, text=True
    )
    link = next(line for line in driver.stdout if line.startswith("Dashboard")).split()[1]
    until(lambda: fits(tmp_path / "log"))
    everyone = [psutil.Process(driver.pid), *family(driver)]
    listening = [c.laddr for p in everyone for c in p.net_connections() if c.status == "LISTEN"]
    assert {address.ip for address in listening} == {"127.0.0.1"}
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(link) as page:
        assert "Dask" in page.read().decode()
    # Another user of the machine can see the ports and the command lines, but no key.
    assert not any("PRIVATE KEY" in " ".join(process.cmdline()) for process in everyone)
    stranger = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    stranger.check_hostname, stranger.verify_mode = False, ssl.CERT_NONE
    for address in listening:
        for wrap in (lambda plain: plain, stranger.wrap_socket):
            # Dask greets every peer that it accepts, before the peer has said anything.
            with socket.create_connection(address, timeout=0.5) as plain, suppress(OSError):
                assert wrap(plain).recv(100) == b""


def test_an_open_scheduler_does_greet_strangers(client):
    host, port = client.scheduler.address.removeprefix("tcp://").split(":")
    with socket.create_connection((host, int(port)), timeout=30) as plain:
        assert plain.recv(100)


def test_embedded_workers_share_large_data_and_gather_tasks(tmp_path):
    config = ClusterConfig("local", workers=2)
    values = np.arange(lending.LEAST_BYTES // 8 + 3.0)

    class Gathering(Stored):
        gathers = True

    def look(shared, items):
        time.sleep(0.3)
        mapped = "memfd:" in Path("/proc/self/maps").read_text()
        return [(os.getpid(), float(shared.matrix.sum()), mapped) for _ in items]

    with (
        closing(Embedded(config, "json")) as embedded,
        connect(config, embedded, tmp_path, Console()) as executor,
    ):
        apart = Stored(values)
        until(lambda: len({pid for pid, _, _ in executor.map(look, apart, range(2))}) == 2)
        assert {found[1:] for found in executor.map(look, apart, range(2))} == {
            (values.sum(), True)
        }
        assert len({pid for pid, _, _ in executor.map(look, Gathering(values), range(4))}) == 1


def test_a_loan_ends_with_its_parcel():
    size = lending.LEAST_BYTES
    first = Stored(np.ones(size, np.uint8))
    loan = lending.lend(pack(first))
    frames = loan.frames
    del first
    gc.collect()
    second = Stored(np.zeros(size, np.uint8))
    lending.lend(pack(second))
    assert frames[-1].all()
    with pytest.raises(FileNotFoundError):
        _ = loan.frames
