"""Which pairs `copies` finds, and their scores."""

import json
import random

import numpy as np
import pytest
from programs import (
    SYNTAXES,
    functions,
    program,
    random_trees,
    reformatted,
    renamed,
    write_programs,
)

import ktesn
from ktesn.copying import pipeline

each_language = pytest.mark.parametrize("language", SYNTAXES)


def honest(language, count=8):
    return {f"honest{n}": functions(language, n) for n in range(count)}


def scores_by_name(found):
    stems = [name.replace("\\", "/").split("/")[-1].partition(".")[0] for name in found.names]
    pairs = (tuple(sorted((stems[a], stems[b]))) for a, b in found.pairs)
    return dict(zip(pairs, found.scores.tolist(), strict=True))


def copies_among(folder, language, programs, **options):
    forest = ktesn.read(write_programs(folder, language, programs))
    return scores_by_name(ktesn.copies(forest, **options))


DISGUISES = {
    "reformatted": (lambda lang, own: reformatted(lang, program(lang, own)), 1),
    "renamed": (lambda lang, own: renamed(program(lang, own)), 0.5),
    "moved": (lambda lang, own: own[::-1], 0.6),
    "wrapped": (lambda lang, own: functions(lang, 50, 9) + own + functions(lang, 51, 9), 0.8),
    "all at once": (
        lambda lang, own: reformatted(
            lang, renamed(program(lang, own[:1:-1] + functions(lang, 50) + own[:2]))
        ),
        0.3,
    ),
}


@each_language
@pytest.mark.parametrize("disguise", DISGUISES)
def test_no_disguise_hides_a_copy(tmp_path, language, disguise):
    disguised, least = DISGUISES[disguise]
    programs = honest(language)
    programs["copy"] = disguised(language, programs["honest3"])
    found = copies_among(tmp_path, language, programs)
    assert list(found) == [("copy", "honest3")]
    assert found["copy", "honest3"] >= least


def test_renaming_hides_nothing_where_python_is_read_with_its_names(tmp_path):
    programs = honest("python")
    programs["copy"] = renamed(program("python", programs["honest3"]))
    found = ktesn.copies(ktesn.read(write_programs(tmp_path, "python", programs), values=True))
    assert 0.5 < scores_by_name(found)["copy", "honest3"] < 1


@each_language
def test_starter_code_counts_for_nothing(tmp_path, language):
    starter = functions(language, 99, 12)
    base = ktesn.read(write_programs(tmp_path / "base", language, {"starter": starter}))
    own = honest(language, 3)
    own["copy"] = own["honest0"][:2] + functions(language, 50, 2)
    filled = {
        name: [part for n in range(4) for part in (*starter[3 * n : 3 * n + 3], parts[n])]
        for name, parts in own.items()
    }
    forest = ktesn.read(write_programs(tmp_path / "all", language, filled | {"untouched": starter}))
    found = ktesn.copies(forest, base)
    assert list(scores_by_name(found)) == [("copy", "honest0")]
    assert "untouched" in found.names[found.left_out.item()]
    assert "too small to judge: untouched." in found.summary()


@pytest.mark.parametrize("language", ["java", "python"])
def test_what_most_hold_counts_for_little_without_a_base(tmp_path, language):
    template = functions(language, 99, 20)
    programs = {name: template + own[:2] for name, own in honest(language, 20).items()}
    programs["copy"] = programs["honest5"] + functions(language, 50, 1)
    programs["untouched"] = template
    assert list(copies_among(tmp_path, language, programs)) == [("copy", "honest5")]


@pytest.mark.parametrize("count", [2, 30])
def test_equal_trees_are_copies_however_many_they_are(count):
    found = ktesn.copies(random_trees(1, 41)[[0] * count])
    assert found.scores.tolist() == [1] * (count * (count - 1) // 2)


def patterns_of(tree):
    """Each node's subtrees of 1, 2 and 3 levels below it, and its runs of 5, 9 and 13 labels."""

    def cut(node, depth):
        return node.label, tuple(cut(child, depth - 1) for child in node.children if depth)

    nodes = range(tree.size)
    subtrees = {(depth, cut(tree.subtree(node), depth)) for node in nodes for depth in (1, 2, 3)}
    return subtrees | {(n, *tree.labels[node : node + n]) for node in nodes for n in (5, 9, 13)}


def test_the_score_is_that_of_the_manual():
    plain = random_trees(12, 60)
    names = np.random.RandomState(0).randint(2, size=len(plain.labels))
    labels = [
        f"{plain.symbols[code]}:{name}" for code, name in zip(plain.labels, names, strict=True)
    ]
    forest = ktesn.Forest(labels, np.arange(len(labels)), plain.degrees)
    shared = []
    for view in forest, plain:
        sets = [patterns_of(tree) for tree in view]
        holds = np.array([[each in own for each in set().union(*sets)] for own in sets])
        shared.append((holds * np.log(13 / holds.sum(axis=0)) ** 2) @ holds.T)
    found = ktesn.copies(forest, min_score=0)
    assert len(found.pairs) == 66
    assert (np.diff(found.scores) <= 0).all()
    for (a, b), score in zip(found.pairs, found.scores, strict=True):
        smaller = min(a, b, key=lambda tree: sum(part[tree, tree] for part in shared))
        assert a < b
        assert score == pytest.approx(np.mean([p[a, b] / p[smaller, smaller] for p in shared]))


def test_small_files_are_left_out(tmp_path):
    small = {"a/__init__": "", "b/__init__": "", "a/setup": "import os\n", "b/setup": "import os\n"}
    forest = ktesn.read(write_programs(tmp_path, "python", honest("python", 2) | small))
    found = ktesn.copies(forest)
    assert (len(found.pairs), found.left_out.tolist()) == (0, [0, 1, 2, 3])
    assert ktesn.copies(forest, min_size=1).pairs[:2].tolist() == [[0, 2], [1, 3]]
    for few in forest[:0], forest[:2], forest[-1:]:
        assert ktesn.copies(few, few, by="folder").pairs.shape == (0, 2)
        assert ktesn.copies(few).pairs.shape == (0, 2)


@pytest.mark.parametrize(
    ("language", "wrap"),
    [
        ("python", lambda inner: "def outer():\n    " + inner.replace("\n", "\n    ")),
        ("javascript", lambda inner: f"function outer() {{ {inner} }}"),
    ],
)
def test_a_function_is_no_copy_of_the_one_that_it_is_nested_in(tmp_path, language, wrap):
    inner, *others = functions(language, 0, 6)
    write_programs(tmp_path, language, {"a": [wrap(inner), *others]})
    assert len(ktesn.copies(ktesn.read(tmp_path, unit="function")).pairs) == 0
    write_programs(tmp_path, language, {"a": [wrap(inner), *others, inner]})
    found = ktesn.copies(ktesn.read(tmp_path, unit="function"))
    assert sorted(found.pairs.tolist()) == [[0, 7], [1, 7]]


@pytest.mark.parametrize("unit", ["module", "function"])
def test_a_folder_is_one_submission(tmp_path, unit):
    parts = functions("java", 0)
    programs = {f"{name}/src/Main": own for name, own in honest("java").items()}
    programs |= {f"copy/deep/er/Part{n}": [part] for n, part in enumerate(parts)}
    programs |= {"honest1/Backup": functions("java", 1), "loose": functions("java", 2)}
    forest = ktesn.read(write_programs(tmp_path, "java", programs), unit=unit)
    found = ktesn.copies(forest, by="folder")
    assert set(scores_by_name(found)) == {("copy", "honest0"), ("honest2", "loose")}
    assert len(found.names) == 10
    by_value = ktesn.copies(forest, by=[name.split(tmp_path.name)[1][:8] for name in forest.names])
    assert by_value.scores.tolist() == found.scores.tolist()


def test_any_trees_will_do_and_their_numbers_count():
    forest = random_trees(30, 120)
    wrapped = ktesn.Tree("new", [forest[0], forest[7]])
    found = ktesn.copies([*forest[1:], wrapped])
    assert found.pairs.tolist() == [[6, 29]]

    same_shape, values = forest[[0] * 20], np.random.RandomState(0).rand(20, forest[0].size)
    values[11] = values[4]
    with_numbers = same_shape.with_measurements({"x": values.ravel()})
    for each in with_numbers, same_shape.with_features(values.ravel()):
        assert ktesn.copies(each).pairs.tolist() == [[4, 11]]
        assert ktesn.copies(each, each[:1], by=np.arange(20)).pairs.tolist() == [[4, 11]]


def test_the_order_of_a_records_keys_hides_nothing():
    rng = random.Random(0)
    records = [{f"key{n}": f"text{rng.randrange(99)}" for n in range(20)} for _ in range(20)]
    records.append(dict(reversed(records[3].items())) | {"more": "text"})
    found = ktesn.copies(ktesn.parse("\n".join(map(json.dumps, records)), "jsonl"))
    assert found.pairs.tolist() == [[3, 20]]


def test_among_very_many_pairs_each_tree_keeps_its_best(monkeypatch):
    forest = random_trees(40, 60)
    every = ktesn.copies(forest, min_score=0, n_jobs=1)
    monkeypatch.setattr(pipeline, "MOST_PAIRS", 400)
    some = ktesn.copies(forest, min_score=0, n_jobs=2)
    assert every.is_complete and not some.is_complete
    assert len(some.pairs) <= 400 < len(every.pairs)
    assert np.array_equal(some.pairs[:9], every.pairs[:9])
    assert "There may be more" in some.summary()


def test_a_long_chain_with_starter_code_takes_no_recursion():
    labels = np.random.RandomState(0).randint(50, size=30_000)
    chain = ktesn.from_parents(np.arange(len(labels)) - 1, list(map(str, labels)))
    found = ktesn.copies(chain + chain, [chain[0].subtree(10_000)])
    assert found.scores.tolist() == [1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_score": 2}, "min_score"),
        ({"min_size": 0}, "min_size"),
        ({"by": "student"}, "by must be"),
        ({"by": [1, 2]}, "each of 3 trees"),
        ({"by": "folder"}, "read from files"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        ktesn.copies(random_trees(3, 5).replace(names=None), **options)


def test_nodes_are_refused():
    with pytest.raises(ValueError, match="not Nodes"):
        ktesn.copies(ktesn.Nodes(random_trees(3, 5), [0, 1]))
