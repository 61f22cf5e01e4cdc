"""The class words and the text of HTML's and XML's elements."""

import zipfile
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

import ktesn

BODY = (
    '<div class="mainNav site-nav p2" id="Top" role="navigation" title="no">'
    '<a href="x"><b>Home</b></a></div>'
    "<p>Caf&eacute; au <i>lait</i>, please<script>var unseen;</script><!-- note --></p>"
    "<ul><li>one</li><li>two</li></ul>"
)
PAGE = f"<html><head></head><body>{BODY}</body></html>"


def texts(forest, tag, **options):
    return ktesn.Nodes(forest, lambda label: label == tag).texts(**options).tolist()


@pytest.mark.parametrize("name", ["page.html", "page.xhtml"])
def test_a_page_keeps_its_class_words_and_measures_its_text(name, tmp_path):
    (tmp_path / name).write_text(PAGE)
    page = ktesn.read(tmp_path / name)
    assert str(page[0].subtree(3)) == "(div (.main) (.nav) (.site) (.top) (.navigation) (a (b)))"
    words, linked = page.measurements["words"], page.measurements["linked"]
    measured = ~np.isnan(words)
    assert np.array(page[0].labels)[measured].tolist() == ["b", "p", "i", "li", "li"]
    assert words[measured].tolist() == [1, 3, 1, 1, 1]
    assert linked[measured].tolist() == [1, 0, 0, 0, 0]
    assert texts(page, "p")[0].split() == ["Café", "au", "lait,", "please"]
    assert texts(page, "p", own=True)[0].split() == ["Café", "au", ",", "please"]
    assert texts(page, "ul")[0].split() == ["one", "two"]


def test_xml_keeps_its_text_as_it_is():
    document = ktesn.parse("<a role='x1 intro'>un<b>do</b> 日本語</a>", details=True)
    assert str(document[0]) == "(a (.intro) (b))"
    np.testing.assert_array_equal(document.measurements["words"], [4, np.nan, 1])
    assert ktesn.Nodes(document, [(2, 0)]).texts().tolist() == [["do", "undo 日本語"]]


@pytest.mark.parametrize(("codec", "declared"), [("cp1251", "cp1251"), ("utf-8-sig", "cp1251")])
def test_a_page_is_read_in_its_own_encoding(codec, declared, tmp_path):
    (tmp_path / "a.html").write_bytes(f'<meta charset="{declared}"><p>Привет</p>'.encode(codec))
    assert texts(ktesn.read(tmp_path / "a.html", details=True), "p") == ["Привет"]


def test_a_model_keeps_its_reading_and_none_of_the_text(tmp_path):
    pages = [PAGE, PAGE.replace("<ul>", "<ul class='menu'>")]
    detailed, plain = (ktesn.as_forest(pages, format="html", details=d) for d in (True, False))
    model = ktesn.TreeSVC().fit(detailed, [0, 1])
    assert model.predict(pages).tolist() == [0, 1]
    ktesn.save(model, tmp_path / "model.ktesn")
    with zipfile.ZipFile(tmp_path / "model.ktesn") as file:
        assert not any(b"please" in file.read(name) for name in file.namelist())
    with pytest.raises(ValueError, match="details=True"):
        model.predict(plain)
    with pytest.raises(ValueError, match="as text"):
        model.predict([ElementTree.fromstring("<html/>")])
    with pytest.raises(ValueError, match="details=False"):
        ktesn.TreeSVC().fit(ktesn.parse("(html)\n(html (p))"), [0, 1]).predict(detailed)
    with pytest.raises(ValueError, match="details=True"):
        ktesn.Nodes(plain).texts()
    assert texts(detailed, "li") == ["one", "two"] * 2


def test_a_model_that_says_nothing_of_details_reads_pages_without_them():
    plain = ktesn.as_forest([PAGE, "<p>"], format="html", details=False)
    earlier = replace(plain.reading, details=None, decisive=frozenset(), named=frozenset())
    kernel = ktesn.KTESN(epsilon=0, normalize=True).fit(plain.replace(reading=earlier))
    assert kernel.transform([PAGE])[0, 0] == pytest.approx(1)
