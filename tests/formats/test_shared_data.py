import pytest

from ktesn.formats import read


@pytest.mark.parametrize(
    ("file", "options", "trees", "nodes"),
    [
        ("inex2006/inex06.train.elastic.tree", {}, 6053, 108_523),
        ("inex2006/inex06.test.elastic.tree", {}, 6054, 110_014),
        ("trec/train_5500.coarse.klp.gz", {"view": "grct"}, 5452, 129_483),
        ("trec/TREC_10.coarse.klp.gz", {"view": "grct"}, 500, 8781),
        ("samples/110CYL067.mrg", {}, 46, 1864),
        ("samples/110CYL072.mrg", {}, 13, 539),
        ("samples/RindnerBonnie.mrg", {}, 36, 1309),
    ],
)
def test_counts(data, file, options, trees, nodes):
    forest = read(data / file, **options)
    assert (len(forest), forest.sizes.sum()) == (trees, nodes)
