"""New trees are read as the training trees were, and trees read otherwise are refused."""

import io
import json

import pytest

from ktesn.io import Reading, as_forest, parse, read_like
from ktesn.io.reading import read_with
from ktesn.persist.legacy.models import reading_from_notes

GLYCAN = "Gal(b1-4)Glc"
KCF = "ENTRY G Glycan\nNODE 2\n1 Glc\n2 Gal\nEDGE 1\n1 2:b1 1:4\n///\n"
WORD = "1\tWe\twe\tPRON\t_\t_\t0\troot\t_\t_"
RECORD = '{"a": "x", "n": 1, "y": "yes"}'


def file_like(text, reading, **options):
    return read_like(read_with(io.StringIO(text), options, reading, None, "raise", True), reading)


@pytest.mark.parametrize(
    ("text", "format", "options"),
    [
        (GLYCAN, None, {"linkage": "node"}),
        (KCF, None, {"linkage": "drop"}),
        ("(S (NP we))", None, {"words": False}),
        ("(3 (NP we))", None, {"targets": "root"}),
        (WORD, None, {"label_column": "form"}),
        ("<a xmlns='u'/>", None, {"namespaces": False}),
        ("x = 1", "python", {"values": True}),
        ("def f(): pass", "python", {"unit": "function"}),
        ("((a,b)90,c);", None, {"measurements": False}),
        (RECORD, None, {"values": False}),
        (RECORD, None, {"target_column": "y"}),
        (RECORD, None, {"label_key": "a"}),
        ('{"id": 1, "a": 2}', None, {"records": False}),
        ('{"label": "a", "children": []}', None, {"explicit": False}),
    ],
)
def test_every_option_is_remembered(text, format, options):
    trained = parse(text, format, **options)
    reading = Reading.from_dict(json.loads(json.dumps(trained[:0].reading.as_dict())))
    assert reading == trained.reading
    assert read_like([text], reading) == file_like(text, reading) == trained
    plain = parse(text, format)
    for other in (plain, list(plain), trained + plain):
        if not (len(other) == 2 and "target_column" in options):
            with pytest.raises(ValueError, match="read otherwise"):
                read_like(other, reading)


def test_trees_that_come_out_the_same_pass():
    glycans = parse(GLYCAN, linkage="node")
    assert read_like(parse(KCF, linkage="node"), glycans.reading) == glycans
    assert read_like(KCF, glycans.reading) == file_like(KCF, glycans.reading) == glycans
    for text in (glycans.to_brackets(), f"id,sugar\n1,{GLYCAN}"):
        assert file_like(text, glycans.reading) == glycans
    assert read_like([str(glycans[0])], glycans.reading) == glycans
    assert read_like(parse("Glc", "iupac"), glycans.reading) == parse("(Glc)")
    assert read_like(parse("(S (NP))"), parse("(S (NP we))", words=False).reading)
    assert read_like(parse("(a:1,b:2);"), parse("(a,b)9;", measurements=False).reading)


@pytest.mark.parametrize(
    ("trained", "text", "tree"),
    [
        (GLYCAN, "Glc", "(Glc)"),
        ("(a,b);", "(a,b)c", "(c a b)"),
        (RECORD, "{}", "(object)"),
        (RECORD, '{"label": "a"}', "(object (label a))"),
        ('{"label": "a", "children": ["b"]}', '{"label": "a", "note": "b"}', "(a)"),
        ('{"tree": {"k": 1}, "target": 1}', '{"k": "a"}', "(object (k a))"),
        ('{"tree": {"k": 1}, "other": {}}', '{"tree": {}}', "(object tree)"),
    ],
)
def test_guesses_hold(trained, text, tree):
    reading = parse(trained).reading
    assert read_like([text], reading) == file_like(text, reading) == parse(tree)


def test_the_targets_column_and_type_are_remembered_but_not_needed():
    reading = parse("tree,y\n(a b),007\n(a c),12", target_column="y").reading
    assert file_like("tree,y\n(a b),12", reading).targets.tolist() == ["12"]
    assert file_like("parse\n(a b)\n", reading, format="csv").targets is None
    assert file_like("tree,y\n(a b),12\n(a c),", reading).targets is None
    hiding = parse(RECORD, target_column="y").reading
    assert file_like(RECORD, hiding, target_column="n") == as_forest({"a": "x"})
    assert read_like(parse('{"a": {"y": 1}}'), hiding)


def test_another_view_is_refused():
    line = "A |BT:x| (a) |ET| |BT:y| (b) |ET|"
    reading = parse(line, view="y").reading
    assert file_like(line, reading) == file_like("A |BT:z| (b) |ET|", reading) == parse("(b)")
    with pytest.raises(ValueError, match=r"view='y'"):
        read_like(parse(line, view="x"), reading)


@pytest.mark.parametrize("notes", [None, {}])
def test_stored_models_read_as_they_did(notes):
    reading = reading_from_notes(notes)
    assert file_like('[{"id": 1}, {"target": "a"}]', reading) == parse(
        "(array (object id) (object target))"
    )
    assert file_like("(a:1,b)90;", reading) == parse("(90 a b)")
    with pytest.raises(ValueError, match="values=False"):
        read_like(parse(RECORD), reading)
    with_values = reading_from_notes({"values": True})
    assert file_like('{"n": 1}', with_values) == parse("(object (n 1))")


def test_a_model_saved_from_python_takes_any_options_of_its_time():
    for forest in (parse(GLYCAN, linkage="node"), parse('{"a": "b"}', values=True)):
        assert read_like(forest, reading_from_notes(None)) is forest


@pytest.mark.parametrize(
    "stored", [[], {"linkage": 1}, {"x": 1}, {"decisive": [[]]}, {"views": {"a": {"views": {}}}}]
)
def test_a_damaged_reading_is_refused(stored):
    with pytest.raises(ValueError, match=r"reading|option|must be"):
        Reading.from_dict(stored)


def test_sibling_order_means_nothing_in_newick():
    assert not (parse("(a,b);") + as_forest(["(c,d);"])).reading.sibling_order
    assert (parse("(a,b);") + parse("(a b)")).reading.sibling_order


def test_a_list_of_trees_loses_nothing():
    forest = parse("1 |BT| (a) |ET| 1:2\n-1 |BT| (b) |ET| 2:3")
    again = as_forest(list(forest))
    assert (again.reading, again.targets.tolist()) == (forest.reading, [1, -1])
    assert (again.vectors != forest.vectors).nnz == 0
    assert as_forest(["(c)", forest[1], "(d)", forest[0]]) == parse("(c)(b)(d)(a)")
