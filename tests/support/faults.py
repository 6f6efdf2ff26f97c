"""Kills workers and the driver at seeded points, resumes, and compares the tables.

`python -m support.faults 50`, from the tests folder, runs 50 rounds.
"""

import random
import signal
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from support.harness import Processes, centroid, command, family, fits, is_gone, table_files, until


class Faults:
    def __init__(self, folder):
        self.folder, self.log = folder, folder / "fits.log"
        # The searches spread their candidates; the ranker's steps run whole.
        self.sweep = [
            *("-m", "dataset=wine", "selector=sbs,sffs,relieff", "max_k=6", "evaluation=holdout"),
            *("evaluation.inner_folds=2", "report=false", *centroid(seconds=0.004, log=self.log)),
        ]
        assert command(*self.sweep, "cluster=serial", f"out={folder / 'unbroken'}").returncode == 0
        self.expected, self.n_fits = table_files(folder / "unbroken"), len(fits(self.log))

    def round(self, seed):
        """Returns the blows that were dealt."""
        chance, out, blows = random.Random(seed), self.folder / f"round{seed}", []
        self.log.unlink()
        points = sorted(chance.randrange(1, self.n_fits) for _ in range(4))
        with Processes() as processes:
            driver = processes.featsweep(*self.sweep, "cluster.workers=2", f"out={out}")
            for point in points:
                until(lambda: len(fits(self.log)) >= point or driver.poll() is not None)  # noqa: B023
                time.sleep(chance.uniform(0, 0.05))
                if driver.poll() is not None:
                    break
                blow = chance.choice(
                    ["worker", "workers", "SIGKILL", "SIGKILL", "SIGINT", "SIGTERM"]
                )
                crew = family(driver)
                if blow.startswith("SIG"):
                    driver.send_signal(getattr(signal, blow))
                    driver.communicate()
                    until(lambda: all(map(is_gone, crew)), 30)  # noqa: B023
                    driver = processes.featsweep(
                        "resume", out, f"cluster.workers={chance.randint(1, 3)}"
                    )
                else:
                    working = {process for process, _, _ in fits(self.log)}
                    workers = [process for process in crew if process.pid in working]
                    for worker in workers[: 1 if blow == "worker" else None]:
                        with suppress(psutil.NoSuchProcess):
                            worker.kill()
                blows.append(blow)
            errors = driver.communicate(timeout=300)[1]
        assert driver.returncode == 0, errors
        assert table_files(out) == self.expected, blows
        return blows


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        faults = Faults(Path(scratch))
        for seed in range(int(sys.argv[1])):
            print(f"round {seed}: identical after", *faults.round(seed), flush=True)
