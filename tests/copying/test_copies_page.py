"""The shared fragments, and the page that shows them."""

import numpy as np
import pytest
from programs import functions, program, random_trees, reformatted, renamed, write_programs

import ktesn
from ktesn.copying import listing, page
from ktesn.copying.fragments import FragmentFinder

HOSTILE = '</script><img src=x onerror="document.title=1">$x<b>'


def classroom(folder, language, **options):
    """The last student has two of the first's functions, renamed and in another order."""
    starter, own = functions(language, 99, 2), functions(language, 0)
    programs = {f"{n}/main": starter + functions(language, n) for n in range(6)}
    copied = renamed("\n".join([own[3], *functions(language, 50, 2), own[1]]))
    programs["copy/main"] = reformatted(language, program(language, [*starter, copied]))
    base = ktesn.read(write_programs(folder / "base", language, {"main": starter}))
    return ktesn.copies(
        ktesn.read(write_programs(folder / "all", language, programs)), base, **options
    )


def lines_of(browser, selector):
    """The text of each element as it stands in the page, without any spaces."""
    script = "return [...document.querySelectorAll(arguments[0])].map(each => each.textContent)"
    return ["".join(text.split()) for text in browser.execute_script(script, selector)]


def opened(browser, found, path, **options):
    found.save(path, **options)
    browser.get(path.as_uri())
    return browser.find_element("css selector", "body[data-ready]")


@pytest.mark.parametrize("by", ["tree", "folder"])
def test_fragments_have_equal_labels_and_do_not_overlap(tmp_path, by):
    found = classroom(tmp_path, "java", by=by)
    forest = found.submissions.forest
    words = np.array([symbol.partition(":")[0] for symbol in forest.symbols])[forest.labels]
    fragments = FragmentFinder(found.submissions).fragments(*found.pairs[0])
    nodes = np.concatenate([np.concatenate(fragment) for fragment in fragments])
    assert all(np.array_equal(words[first], words[second]) for first, second in fragments)
    assert len(set(nodes)) == len(nodes)
    assert not found.submissions.is_starter[nodes].any()


def test_a_run_that_repeats_is_one_fragment():
    star = ktesn.from_parents([-1] + [0] * 20_000, ["root", *"abcd" * 5000])
    (fragment,) = FragmentFinder(ktesn.copies(star + star).submissions).fragments(0, 1)
    assert len(fragment.first) == 20_001


@pytest.mark.parametrize("language", ["java", "python", "rust"])
def test_the_page_marks_and_links_what_was_copied(browser, tmp_path, language):
    found = classroom(tmp_path, language, min_score=0.01)
    body = opened(browser, found, tmp_path / "report.html")
    assert "proves no intent" in body.text
    assert lines_of(browser, ".pair h3")[1].startswith("copy")
    assert str(tmp_path.name) not in (tmp_path / "report.html").read_text("utf-8") + body.text
    source = found.submissions.forest.sources[0]
    assert "".join(lines_of(browser, "section:first-child .line")) == "".join(source.split())

    marked, grey = (
        "".join(lines_of(browser, f"section:first-child {s}")) for s in ("mark", ".starter")
    )
    inner = ["".join(each.split())[25:-5] for each in functions(language, 0)]
    assert [each in marked for each in inner] == [False, True, False, True]
    assert all("".join(each.split())[25:-5] in grey for each in functions(language, 99, 2))

    browser.find_elements("css selector", "#fragments button")[-1].click()
    mark = browser.find_element("css selector", "section:first-child mark")
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", mark)
    mark.click()
    partner = browser.find_element("css selector", "section:last-child .chosen")
    assert partner.get_attribute("data-fragment") == mark.get_attribute("data-fragment")
    assert 0 < partner.rect["y"] < browser.execute_script("return innerHeight")

    browser.find_element("css selector", "[data-pair='1']").click()
    assert f"Score {found.scores[1]:.2f}" in body.text
    browser.find_element("css selector", "#find").send_keys("COPY")
    assert all("copy" in row for row in lines_of(browser, "li:not([hidden])"))
    assert browser.get_log("browser") == []


def test_source_text_stays_text(browser, tmp_path):
    code = f"// {HOSTILE} \u202e 😀\n" + program("java", functions("java", 0))
    forest = ktesn.parse(code, "java") + ktesn.parse(f"/* 😀😀 */ {code}", "java")
    found = ktesn.copies(forest.replace(names=[f"a{HOSTILE}", f"b{HOSTILE}"]))
    body = opened(browser, found, tmp_path / "report.html", title=HOSTILE)
    assert browser.title == HOSTILE
    assert body.text.count(HOSTILE) == 7
    assert f"{HOSTILE} \\u202e 😀" in body.text
    assert lines_of(browser, "section:last-child mark")[-1] == "}"
    count = "return document.images.length + performance.getEntriesByType('resource').length"
    assert browser.execute_script(count) == 0
    assert browser.get_log("browser") == []


def test_trees_without_a_source_show_as_outlines(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MOST_PAIRS", 2)
    monkeypatch.setattr(listing, "MOST_CHARACTERS", 2000)
    forest = random_trees(5, 40).relabel(lambda label: f"{label}<b>")
    found = ktesn.copies([*forest, ktesn.Tree("new", [forest[2]] + [forest[2]] * 20)], min_score=0)
    body = opened(browser, found, tmp_path / "report.html")
    assert lines_of(browser, "section:first-child mark") == forest[2].labels
    assert "too long to show" in body.text
    assert "And 13 more pairs" in body.text


def test_a_function_shows_with_its_own_lines_alone():
    code = "secret = 1\n\n@wrap\ndef f(é) -> int:\n    return é\n\nmore = 2\n"
    shown = listing.Listing(ktesn.parse(code, "python", unit="function"))
    assert (shown.first_line, shown.text) == (3, "@wrap\ndef f(é) -> int:\n    return é")


def test_a_page_without_pairs_says_so(tmp_path):
    found = ktesn.copies(random_trees(3, 60))
    found.save(tmp_path / "report.html")
    assert "no pair scores 0.2 or more" in (tmp_path / "report.html").read_text("utf-8")
    assert found._repr_html_().startswith("<iframe sandbox")
