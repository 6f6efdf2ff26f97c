"""Clusters across network namespaces that these tests make. They need root, and skip without it."""

import os
import secrets
import shutil
import socket
import subprocess

import pytest
from distributed import Security
from sklearn.datasets import load_wine

from support.harness import centroid, command, fits, remote, table_files, until

SEARCH = ["selector=sbs", "evaluation=none", "evaluation.inner_folds=2", "report=false"]


def ip(*words):
    subprocess.run(["ip", *words], check=True, capture_output=True)


@pytest.fixture
def new_host():
    """Makes a namespace with only loopback. Returns its name and the words that enter it."""
    names = []

    def new_host():
        name = f"featsweep-{secrets.token_hex(4)}"
        try:
            ip("netns", "add", name)
        except (OSError, subprocess.CalledProcessError):
            pytest.skip("needs iproute2 and the right to make network namespaces")
        names.append(name)
        ip("-n", name, "link", "set", "lo", "up")
        return name, ["ip", "netns", "exec", name]

    yield new_host
    for name in names:
        ip("netns", "delete", name)


def test_tls_workers_without_the_files_survive_a_cut_link(new_host, processes, run, tmp_path):
    (head, on_head), (node, on_node) = new_host(), new_host()
    ip("-n", head, "link", "add", "wire", "type", "veth", "peer", "name", "wire", "netns", node)
    for name, address in ((head, "10.77.0.1"), (node, "10.77.0.2")):
        ip("-n", name, "address", "add", f"{address}/24", "dev", "wire")
        ip("-n", name, "link", "set", "wire", "up")
    security, certificate, key = Security.temporary(), tmp_path / "cert.pem", tmp_path / "key.pem"
    certificate.write_text(security.tls_ca_file)
    key.write_text(security.tls_client_key)
    tls = ["--tls-ca-file", certificate, "--tls-cert", certificate, "--tls-key", key]
    private, log = tmp_path / "private", tmp_path / "log"
    private.mkdir()
    load_wine(as_frame=True).frame.to_csv(private / "wine.csv", index=False)
    # Each worker gets an empty folder in place of the one with the data and the run.
    blind = [*on_node, "sh", "-c", f'mount -t tmpfs tmpfs {private} && exec "$@"', "sh"]
    _, address = processes.scheduler(*tls, host="10.77.0.1", prefix=on_head, protocol="tls")
    for _ in range(2):
        processes.worker(address, *tls, host="10.77.0.2", prefix=blind)
    search = [*SEARCH, *centroid(seconds=0.05, log=log)]
    keys = [
        f"cluster.tls.ca_file={certificate}",
        f"cluster.tls.cert={certificate}",
        f"cluster.tls.key={key}",
    ]
    data = ["--data", private / "wine.csv", "--target", "target"]
    driver = processes.featsweep(
        *search,
        *data,
        *remote(address),
        *keys,
        "cluster.wait=180",
        f"out={private / 'r'}",
        prefix=on_head,
    )
    until(lambda: len(fits(log)) > 40 or driver.poll() is not None)
    ip("-n", head, "link", "set", "wire", "down")
    with pytest.raises(subprocess.TimeoutExpired):
        driver.wait(8)
    ip("-n", head, "link", "set", "wire", "up")
    said = driver.communicate(timeout=300)[1]
    assert driver.returncode == 0, said
    unbroken = run(*search, "cluster=local", "cluster.workers=4", data=data[1], target="target")
    assert table_files(private / "r") == table_files(unbroken.folder)


SLURM_CONF = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/ctld.pid
SlurmdPidFile={folder}/d.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
PartitionName=main Nodes=ALL Default=YES State=UP
"""


@pytest.mark.skipif(not shutil.which("slurmctld"), reason="needs SLURM and munge")
def test_a_real_slurm_queue_is_filled_refilled_and_left_empty(new_host, processes, run, tmp_path):
    name, inside = new_host()
    # SLURM resolves no address on a host whose only one is 127.0.0.1.
    ip("-n", name, "address", "add", "127.0.0.2/8", "dev", "lo")
    conf, log = tmp_path / "slurm.conf", tmp_path / "log"
    conf.write_text(SLURM_CONF.format(host=socket.gethostname().partition(".")[0], folder=tmp_path))
    (tmp_path / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1")  # v2 would need systemd.
    (tmp_path / "spool").mkdir()
    (tmp_path / "munge.key").write_bytes(os.urandom(128))
    (tmp_path / "munge.key").chmod(0o600)
    inside = [*inside, "env", f"SLURM_CONF={conf}"]
    files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
    processes.start("munged", "-Ff", *(f"--{o}={tmp_path}/munge.{end}" for o, end in files.items()))
    until((tmp_path / "munge.socket").exists)
    processes.start(*inside, "slurmctld", "-D")
    processes.start(*inside, "slurmd", "-D")

    def ask(*words):
        return subprocess.run([*inside, *words], capture_output=True, text=True).stdout

    until(lambda: "idle" in ask("sinfo"), 60)
    search = [*SEARCH, *centroid(seconds=0.1, log=log)]
    queue = ["cluster=slurm", "cluster.host=127.0.0.1", "cluster.cores=2", "cluster.max_jobs=1"]
    queue += ["cluster.memory=2GB", "cluster.wait=180"]
    refused = command(
        *search, *queue, "cluster.queue=none", f"out={tmp_path / 'no'}", prefix=inside
    )
    assert "The queue refused the job: sbatch: error: invalid partition" in refused.stderr

    driver = processes.featsweep(*search, *queue, f"out={tmp_path / 'r'}", prefix=inside)
    until(lambda: len({process for process, _, _ in fits(log)}) == 2 or driver.poll() is not None)
    ask("scancel", "--me")  # As at the end of a job's walltime.
    said = driver.communicate(timeout=300)[1]
    assert driver.returncode == 0, said
    assert len({process for process, _, _ in fits(log)}) == 4
    assert all("tls://" in file.read_text() for file in (tmp_path / "r/logs").glob("*.err"))
    assert not list((tmp_path / "r").rglob(".dask-jobqueue*"))
    until(lambda: not ask("squeue", "--noheader"), 60)
    unbroken = run(*search, "cluster=local", "cluster.workers=8")
    assert table_files(tmp_path / "r") == table_files(unbroken.folder)


@pytest.mark.parametrize(("kind", "submit"), [("pbs", "qsub"), ("sge", "qsub"), ("lsf", "bsub")])
def test_other_queues_get_a_script_that_starts_workers(kind, submit, tmp_path):
    """The queue is a stand-in that runs each script at once, on this machine."""
    programs = tmp_path / "bin"
    programs.mkdir()
    scripts = {
        submit: f'cat "$@" > {tmp_path}/script; sh {tmp_path}/script >/dev/null 2>&1 & echo $!',
        "qdel": "pid=$1; kill $(cat /proc/$pid/task/$pid/children) $pid",
        "bkill": 'qdel "$@"',
        "lsid": "echo LSF 10.1",
    }
    for name, text in scripts.items():
        (programs / name).write_text(f"#!/bin/sh\n{text}\n")
        (programs / name).chmod(0o755)
    queue = [f"cluster={kind}", "cluster.host=127.0.0.1", "cluster.cores=1", "cluster.max_jobs=1"]
    path = ["env", f"PATH={programs}:{os.environ['PATH']}"]
    job = ["k=1", "selector=univariate", "evaluation=none", "report=false", f"out={tmp_path / 'r'}"]
    done = command(*job, *queue, "cluster.queue=short", "cluster.wait=120", prefix=path)
    assert done.returncode == 0, done.stderr
    script = (tmp_path / "script").read_text()
    assert {"pbs": "#PBS", "sge": "#$", "lsf": "#BSUB"}[kind] + " -q short" in script
    assert "tls://127.0.0.1" in script
