import threading

import numpy as np
import pytest

from featsweep.errors import RunStopped
from featsweep.store.journal import Journal


def resolve(journal, items, function):
    def compute(places):
        yield [(place, function(items[place])) for place in places]

    batches = journal.resolve(journal.keys("scope", items), compute)
    return [result for _, result in sorted(pair for batch in batches for pair in batch)]


def test_results_come_back_exactly_and_only_for_the_same_code(tmp_path):
    array = np.asfortranarray(np.arange(6, dtype=np.float32).reshape(2, 3) / 7)
    journal = Journal(tmp_path / "j", "old")
    resolve(
        journal, [(1, b"x" * 500)], lambda item: {"a": array, "b": (np.float64(0.1), None, "é")}
    )
    journal.close()
    journal = Journal(tmp_path / "j", "old")
    [result] = resolve(journal, [(1, b"x" * 500)], pytest.fail)
    assert result["b"] == (0.1, None, "é")
    np.testing.assert_array_equal(result["a"], array, strict=True)
    journal.close()
    assert resolve(Journal(tmp_path / "j", "new"), [(1, b"x" * 500)], len) == [2]


def test_threads_that_want_the_same_item_compute_it_once(tmp_path):
    journal, computed, results = Journal(tmp_path / "j", ""), [], []
    gate = threading.Barrier(4)

    def square(item):
        computed.append(item)
        threading.Event().wait(0.002)
        return item * item

    def work(start):
        gate.wait()
        items = [*range(start, start + 20), start]
        results.append(resolve(journal, items, square) == [item * item for item in items])

    threads = [threading.Thread(target=work, args=[start]) for start in (0, 5, 10, 15)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert results == [True] * 4
    assert sorted(computed) == list(range(35))


def test_objects_are_refused_and_a_closed_journal_stops_its_users(tmp_path):
    journal = Journal(tmp_path / "j", "")
    with pytest.raises(TypeError, match="plain data"):
        resolve(journal, [1], lambda item: object())
    journal.close()
    with pytest.raises(RunStopped):
        resolve(journal, [1], abs)
