"""CoNLL-U, and the other kinds of CoNLL."""

import pytest

from ktesn.cli import main
from ktesn.io import FormatError, parse

WORDS = [("We", "PRON", 2, "nsubj"), ("ran", "VERB", 0, "root"), ("root", "NOUN", 2, "obj")]
LINES = {
    "U": "{id} {form} _ {tag} _ _ {head} {relation} _ _",
    "X, with projective heads": "{id} {form} _ {tag} _ _ {head} {relation} {head} {relation}",
    "U with roles": "{id} {form} _ {tag} _ _ {head} {relation} {head}:{relation} _ run.01 A0",
    "2008": "{id} {form} x {tag} T {form} x T {head} {relation} _ A0",
    "2009": "{id} {form} x x {tag} T Case=Nom _ {head} 0 {relation} dep _ _ A0",
    "2009, from a parser": "{id} {form} _ x _ {tag} _ _ -1 {head} _ {relation} _ _",
}
GRCT = (
    "(deprel=root (deprel=nsubj (upos=PRON (form=We))) (upos=VERB (form=ran))"
    " (deprel=obj (upos=NOUN (form=root))))"
)


def sentence(line=LINES["U"], separator="\t"):
    return "".join(
        line.replace(" ", separator).format(id=id, form=form, tag=tag, head=head, relation=relation)
        + "\n"
        for id, (form, tag, head, relation) in enumerate(WORDS, 1)
    )


@pytest.mark.parametrize("separator", ["\t", "  "])
@pytest.mark.parametrize("kind", LINES)
def test_every_kind_gives_the_same_relations_tags_and_words(kind, separator):
    text = sentence(LINES[kind], separator)
    assert str(parse(text, "conllu", label_column=["deprel", "upos", "form"])[0]) == GRCT


def test_columns_in_a_string_or_a_list_of_one():
    assert str(parse(sentence(), label_column="DEPREL, upos,form")[0]) == GRCT
    assert parse(sentence(), label_column=["upos"]) == parse(sentence())


def test_several_roots_with_several_columns():
    text = sentence("{id} {form} _ {tag} _ _ 0 root _ _")
    assert parse(text, label_column=("upos", "form")).degrees.tolist() == [3, 1, 0, 1, 0, 1, 0]


@pytest.mark.parametrize("columns", [[], "upos,upos", "upos,word", 3])
def test_wrong_columns(columns):
    with pytest.raises(ValueError, match="label_column must be one of 'form'"):
        parse(sentence(), label_column=columns)


def test_declared_columns_hold_until_the_next_declaration():
    text = (
        "# global.columns = ID FORM UPOS LEMMA XPOS FEATS HEAD DEPREL\n"
        + sentence("{id} {form} {tag} x _ _ {head} {relation}")
        + "\n# global.columns = HEAD ID UPOSTAG PARSEME:MWE\n"
        + sentence("{head} {id} {tag} *")
    )
    assert parse(text, "conllu") == parse("(VERB PRON NOUN)\n" * 2)
    with pytest.raises(ValueError, match=r"no column form; .*label_column= among 'upos'"):
        parse(text, "conllu", label_column="form")
    with pytest.raises(FormatError, match="names no HEAD"):
        parse("# global.columns = ID UPOS\n1\tX", "conllu")


def test_two_kinds_that_fit_are_an_error():
    with pytest.raises(FormatError, match=r"CoNLL-U or CoNLL-2008; .*global\.columns"):
        parse(sentence(LINES["X, with projective heads"] + " _"), "conllu")


def test_an_empty_column_is_refused():
    untagged = sentence("{id} {form} _ _ {tag} _ {head} {relation} _ _")
    with pytest.raises(ValueError, match=r"column upos holds only '_'.*label_column=.*'xpos'"):
        parse(untagged)
    assert len(parse(untagged, label_column="xpos")) == 1
    assert len(parse(untagged + "\n" + sentence())) == 2


def test_a_model_remembers_its_columns(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in ("We", "They"):
        (tmp_path / "in" / name).mkdir(parents=True)
        (tmp_path / "in" / name / "a.conllu").write_text(sentence().replace("We", name))
    files = ["in", "--targets", "folder"]
    assert main(["train", *files, "--label-column", "deprel,upos,form", "-o", "model"]) == 0
    assert main(["predict", "model", *files]) == 0
    assert "accuracy: 1.0000" in capsys.readouterr().err
