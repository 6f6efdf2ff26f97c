import pandas as pd

from featsweep_algorithms.core.intake import as_table


def test_a_part_of_a_part_is_cut_from_the_whole():
    table = as_table(pd.DataFrame({"a": [0.5, 1.5, 2.5], "b": [1, 2, 3], "c": ["x", "y", "z"]}))
    part = table.take([2, 0], [2, 1, 0]).take([0], [2, 0])
    assert part.source.source is table.source
    assert part.shape == (1, 2)
    assert part.values.tolist() == [[2.5, 2]]
    assert part.names.tolist() == ["a", "c"]
    assert part.discrete.tolist() == [False, True]
    assert part.categories == {1: ("x", "y", "z")}
