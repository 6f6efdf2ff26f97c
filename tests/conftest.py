import itertools
import os
from pathlib import Path

import pytest
from hypothesis import settings

from support.harness import Processes

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets. They are not in the project, so tests skip without it."""
    beside = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("FEATSWEEP_DATA", beside))
    if not folder.is_dir():
        pytest.skip("no public data: set FEATSWEEP_DATA")
    return folder


@pytest.fixture
def run(tmp_path):
    """`featsweep.run`, quietly, with no cluster and no report unless told, into a new folder."""
    import featsweep

    numbers = itertools.count()

    def run(*overrides, **options):
        defaults = ["cluster=serial", "report=false", f"out={tmp_path / f'run{next(numbers)}'}"]
        return featsweep.run([*defaults, *overrides], **{"quiet": True, **options})

    return run


@pytest.fixture
def processes():
    with Processes() as started:
        yield started
