import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from reference import random_forest
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score

import ktesn
from ktesn.exploration import clustering, embedding, explore, graph, page, pipeline, ward

HOSTILE = '</script><img src=x onerror="document.title=1">$x \ud800<b>'


def families(n_families, each, noise=0.15, size=24):
    """Noisy copies of a few trees, with their family as the target."""
    rng = np.random.RandomState(0)
    shapes = [[-1, *map(rng.randint, range(1, size))] for _ in range(n_families)]
    labels = np.repeat(rng.randint(12, size=(n_families, size)), each, axis=0)
    labels = np.where(rng.rand(*labels.shape) < noise, rng.randint(12, size=labels.shape), labels)
    forest = ktesn.from_parents([shape for shape in shapes for _ in range(each)], list(labels))
    return forest.with_targets(np.repeat(range(n_families), each))


FOREST = families(4, 20)
FOUND = explore(FOREST)


def cut(tree, depth):
    return ktesn.Tree(tree.label, [cut(child, depth - 1) for child in tree.children if depth])


def holds(tree, subtree):
    roots = [node for node, label in enumerate(tree.labels) if label == subtree.label]
    cuts = (cut(tree.subtree(node), depth) for node in roots for depth in range(3))
    return 0 in ktesn.as_forest([subtree, *cuts]).groups(ordered=False)[1:]


def test_it_finds_the_clusters_and_their_number():
    assert adjusted_rand_score(FOREST.targets, FOUND.clusters) == 1
    assert "form 4 clusters" in repr(FOUND)
    assert sorted(set(explore(FOREST[::4], 7).clusters)) == list(range(7))
    distances = np.linalg.norm(FOUND.map - FOUND.map[:, None], axis=2) + 1e9 * np.eye(len(FOREST))
    assert (FOUND.clusters[distances.argmin(axis=1)] == FOUND.clusters).all()


def test_a_cluster_has_its_most_typical_tree_and_its_own_subtrees():
    matrix = ktesn.default_kernel(FOREST)(FOREST)
    for cluster, typical in enumerate(FOUND.typical):
        inside = FOUND.clusters == cluster
        assert typical == np.where(inside, matrix[:, inside].mean(axis=1), 0).argmax()
    subtree, here, elsewhere = FOUND.subtrees[0][0]
    held = np.array([holds(tree, subtree) for tree in FOREST])
    assert here == pytest.approx(held[FOUND.clusters == 0].mean()) and here > 0.5
    assert elsewhere == pytest.approx(held[FOUND.clusters != 0].mean()) and elsewhere < 0.2


def test_copies_and_outliers():
    large = families(2, 1, size=300)
    edited = str(large[0]).replace("(3)", "(edited)", 1)
    trees = [*map(str, FOREST[::7]), str(FOREST[0]), str(large[0]), edited, "(odd (one) (out))"]
    found = explore(trees)
    assert sorted(rows.tolist() for rows in found.copies) == [[0, 12], [13, 14]]
    assert found.nearest.indices[[0, 12, 13, 14]].tolist() == [12, 0, 14, 13]
    assert found.outliers.argmax() == 15


def test_records_of_different_texts_are_no_copies():
    records = [{"name": f"name{n}", "mail": f"mail{n}", "kind": "ab"[n % 2]} for n in range(60)]
    forest = ktesn.parse("\n".join(map(json.dumps, [*records, records[0]])), "jsonl")
    assert [rows.tolist() for rows in explore(forest).copies] == [[0, 60]]


def test_it_repeats_for_a_seed_and_shows_progress(capsys):
    first, again = (explore(FOREST[::3], random_state=3, progress=show) for show in (False, True))
    assert np.array_equal(first.map, again.map) and np.array_equal(first.clusters, again.clusters)
    assert "100%" in capsys.readouterr().err


def test_past_every_sample_it_finds_the_same(monkeypatch):
    monkeypatch.setattr(embedding, "BATCH", 30)
    monkeypatch.setattr(embedding, "MAPPED", 40)
    for name, value in {"EXACT_NEIGHBOURS": 60, "CELL": 16, "CELLS_A_TREE": 2}.items():
        monkeypatch.setattr(graph, name, value)
    monkeypatch.setattr(clustering, "WARD_POINTS", 40)
    monkeypatch.setattr(pipeline, "LANDMARKS", 25)
    found = explore(FOREST)
    assert adjusted_rand_score(FOREST.targets, found.clusters) == 1
    assert np.allclose(found.outliers, FOUND.outliers)
    assert len(np.unique(found.map, axis=0)) == FOREST.groups().max() + 1


@pytest.mark.parametrize("kernel", [ktesn.KTESN(), ktesn.baselines.SubsetTreeKernel()], ids=repr)
def test_any_kernel(kernel):
    found = explore(FOREST[::4], 4, kernel=kernel)
    assert adjusted_rand_score(FOREST.targets[::4], found.clusters) > 0.8
    assert not kernel.normalize and found.nearest.scores.max() <= 1


@pytest.mark.parametrize("column", ["measurements", "features", "vectors"])
def test_equal_shapes_are_told_apart_by_their_numbers(column):
    y, rng = np.arange(20) % 2, np.random.RandomState(0)
    plain = ktesn.as_forest(["(a (b) (c) (d) (e) (f))"] * 20)
    numbers = 10 * y[:, None] + rng.rand(20, 6)
    value = {
        "measurements": {"x": numbers.ravel()},
        "features": numbers.ravel(),
        "vectors": numbers,
    }
    found = explore(getattr(plain, f"with_{column}")(value[column]), 2)
    assert adjusted_rand_score(y, found.clusters) == 1
    if column == "measurements":
        assert "x" in str(found.subtrees[0][0].subtree)


@pytest.mark.parametrize(
    "trees",
    [
        ["(a)"],
        ["(a (b))"] * 50,
        ["(a)", "(b)", "(c)"],
        ["(a (b))", "(a (c))", "(a)"],
        random_forest(80, 30),
    ],
    ids=["one", "equal", "unrelated", "three", "random"],
)
def test_where_there_are_no_clusters_it_says_so(trees):
    found = explore(trees)
    assert not found.clusters.any()
    assert np.isfinite(found.map).all() and found.map.shape == (len(trees), 2)
    assert 0 <= found.outliers.min() <= found.outliers.max() <= 1
    assert "no real clusters" in found._repr_html_()


@pytest.mark.parametrize("n_large", [0, 24, 19])
def test_numbers_make_clusters_only_where_they_have_a_gap(n_large):
    y = np.arange(48) < n_large
    found = explore([{"size": size} for size in 5 * y + np.random.RandomState(0).rand(48)])
    assert adjusted_rand_score(y, found.clusters) == 1


def test_examples_are_compared_by_all_views_and_shown_under_one_root():
    views = {"q": ["(a (b))", "(c)"] * 6, "a": [{"n": 1}] * 6 + [{"n": 2}] * 6}
    examples = ktesn.Examples(views, names=list("abcdefghijkl"))
    found = explore(examples)
    assert adjusted_rand_score(examples.groups(), found.clusters) == 1
    assert str(found.trees[0]) == "(example (q (a (b))) (a (object (n))))"
    assert found.trees[11].measurements["n"][-1] == 2 and found.trees.names[11] == "l"
    assert len(explore(examples, kernel=ktesn.KTESN().on("q")).typical) == 2


def test_a_few_trees_that_repeat_are_the_clusters():
    found = explore(["(a)", "(b)", "(a)"] * 5)
    assert found.clusters.tolist() == [0, 1, 0] * 5
    with pytest.raises(ValueError, match="distinct trees are 2"):
        explore(found.trees, 3)


@pytest.mark.parametrize("ward_points", [4000, 60])
def test_a_class_of_equal_trees_is_not_lost_beside_varied_classes(monkeypatch, ward_points):
    """Three classes are one tree each. Without its copies, each would pass for a stray tree."""
    monkeypatch.setattr(clustering, "WARD_POINTS", ward_points)
    varied = families(6, 40)
    forest = varied[np.concatenate([np.arange(120), np.repeat([120, 160, 200], 40)])]
    assert adjusted_rand_score(forest.targets, explore(forest, 6).clusters) == 1
    assert adjusted_rand_score(forest.targets, explore(forest).clusters) == 1


@pytest.mark.parametrize("seed", range(5))
def test_ward_with_weights_is_ward_on_repeated_points(seed):
    rng = np.random.RandomState(seed)
    points, weights = rng.rand(40, 3), rng.randint(1, 6, 40)
    repeated = np.repeat(np.arange(40), weights)
    merges, expected = ward.ward_merges(points, weights), linkage(points[repeated], "ward")
    for count in range(1, 41):
        labels = ward.cut(merges, count)[repeated]
        assert adjusted_rand_score(fcluster(expected, count, "maxclust"), labels) == 1


def test_ward_gives_every_number_of_clusters_despite_ties():
    merges = ward.ward_merges(np.repeat(np.eye(4), 3, axis=0), np.ones(12))
    assert [ward.cut(merges, count).max() + 1 for count in range(1, 13)] == list(range(1, 13))


def test_outliers_count_every_copy_as_a_neighbour():
    forest = FOREST[[*range(0, 80, 5), 0, 0, 5, 10, 10, 10, 10, 10, 10]]
    expected = 1 - ktesn.nearest(forest, k=5).scores.mean(axis=1)
    assert np.allclose(explore(forest).outliers, expected)


def test_the_command_writes_a_row_for_each_tree(command):
    Path("=a.tree").write_text("(a (b))\n(c)\n(a (b))\n")
    rows = list(csv.DictReader(io.StringIO(command("explore", "=a.tree", "-o", "-")[1])))
    assert [row["copies"] for row in rows] == ["0", "", "0"]
    assert (rows[0]["name"], rows[0]["nearest"]) == ("'=a.tree:1", "'=a.tree:3")


def test_the_page_works_in_a_browser_and_keeps_text_as_text(browser, tmp_path, monkeypatch):
    from selenium.webdriver import ActionChains
    from selenium.webdriver.support.ui import Select

    def one(selector):
        return browser.find_element("css selector", selector)

    def x_range():
        return browser.execute_script("return document.getElementById('map').layout.xaxis.range")

    monkeypatch.setattr(page, "MOST_NODES", 20)
    forest = FOREST[::5].relabel(lambda label: label + HOSTILE[:-4])
    names = [f"{n} {HOSTILE}" for n in range(len(forest))]
    found = explore(forest.replace(names=names, targets=[HOSTILE] * len(forest)))
    found.save(tmp_path / "report.html", HOSTILE)
    browser.get((tmp_path / "report.html").as_uri())
    one("body[data-ready]")

    tree = int(np.sort(np.linalg.norm(found.map - found.map[:, None], axis=2))[:, 1].argmax())
    point = browser.find_elements("css selector", "#map .point")[tree]
    ActionChains(browser, 0).move_to_element(point).perform()
    assert one("#tip:not([hidden])").text.startswith(f"{tree} </script><img")
    ActionChains(browser, 0).click().perform()
    assert one("#chosen h3").text.startswith(f"{tree} </script><img")
    assert one("#neighbour h3").text.startswith(f"{found.nearest.indices[tree]} ")
    assert one("#neighbour div").text.endswith("and 4 more nodes")
    one(".card .tree").click()
    assert one("#chosen h3").text.startswith(f"{found.typical[0]} ")

    Select(one("#colour")).select_by_visible_text("target")
    assert one("#legend").text.startswith("</script><img")
    before = np.ptp(x_range())
    one("#map [data-val=in]").click()
    assert np.ptp(x_range()) < before
    assert browser.title.startswith("</script>")
    count = "return document.images.length + performance.getEntriesByType('resource').length"
    assert browser.execute_script(count) == 0
    assert browser.get_log("browser") == []
