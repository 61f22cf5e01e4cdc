"""Source code through tree-sitter, folders of code, and where nodes stand in their source."""

import ast
import pickle
import sys
import warnings

import numpy as np
import pytest
from programs import SYNTAXES, functions, program, reformatted, write_programs

import ktesn
from ktesn.io import parallel
from ktesn.io.languages import CODE_FORMATS
from ktesn.io.readers import code as reader

each_language = pytest.mark.parametrize("language", CODE_FORMATS)


def texts(forest):
    """Each node's label and text."""
    sources = np.repeat(forest.sources, forest.sizes)
    return [
        (forest.symbols[label], source[start:end])
        for label, source, (start, end) in zip(forest.labels, sources, forest.spans, strict=True)
    ]


def test_operators_and_keywords_are_nodes_but_comments_and_punctuation_are_not():
    assert str(ktesn.parse("int x = f(a + 1); /* more */", "c")[0]) == (
        "(translation_unit (declaration (primitive_type:int) (init_declarator (identifier:x) (=) "
        "(call_expression (identifier:f) (argument_list "
        "(binary_expression (identifier:a) (+) (number_literal:1)))))))"
    )


@each_language
def test_the_extension_tells_the_language_and_the_layout_changes_nothing(tmp_path, language):
    code = program(language, functions(language, 0))
    programs = {"a": code, "b": "\ufeff" + reformatted(language, code)}
    forest = ktesn.read(write_programs(tmp_path, language, programs))
    assert forest.reading.format == language
    assert forest[0] == forest[1] == ktesn.parse(code, language)[0]
    assert "ERROR" not in forest.symbols
    for label, text in texts(forest):
        if label.startswith("identifier:") or label == "Name":
            assert text.isidentifier() and label in ("Name", f"identifier:{text}")


@each_language
def test_functions_have_their_names_lines_and_texts(tmp_path, language):
    parts = functions(language, 0, 3)
    write_programs(
        tmp_path, language, {"a": f"{SYNTAXES[language].comment} é\n{program(language, parts)}"}
    )
    forest = ktesn.read(tmp_path, unit="function")
    assert len(forest) == 3
    for n, (name, source, root) in enumerate(
        zip(forest.names, forest.sources, forest.offsets, strict=False)
    ):
        start, end = forest.spans[root]
        line = source.count("\n", 0, start) + 1
        assert name.endswith(f"a{SYNTAXES[language].suffix}:{line}:f{n}")
        assert source[start:end] in parts[n] and "return v0" in source[start:end]


@pytest.mark.parametrize(
    ("language", "code", "names"),
    [
        ("c", "int *f(void) { } int g(void); int (*h(int a))(int) { }", "f h"),
        ("cpp", "int &A::f() { } struct B { B() = default; ~B() { } };", "A::f ~B"),
        ("csharp", "class A { A() { } int F() => 1; void G() { void H() { } } }", "A F G H"),
        ("go", "package a\nfunc (a A) f() { g := func() {} }", "f"),
        ("java", "abstract class A { A() { } abstract void f(); void g() { } }", "A g"),
        (
            "javascript",
            "x.map(a => a); o = { f() {}, g: function () {} }; o.h = () => 1",
            "f g o.h",
        ),
        ("rust", "trait A { fn f(); } fn g() { fn h() { } }", "g h"),
        ("typescript", "class A { f = () => 1; g(): void { } } function h(): void;", "f g"),
    ],
)
def test_what_counts_as_a_function(language, code, names):
    forest = ktesn.parse(code, language, unit="function")
    assert [name.split(":", 2)[2] for name in forest.names] == names.split()


def test_neither_a_syntax_error_nor_a_stray_byte_stops_a_file(tmp_path):
    (tmp_path / "A.JAVA").write_bytes(
        b"class A { // caf\xe9\n void f() { int x = = 1 }\n void g() {} }"
    )
    assert {"ERROR", "identifier:g"} <= {*ktesn.read(tmp_path).symbols}
    assert len(ktesn.read(tmp_path, unit="function")) == 2
    assert "café" in ktesn.read(tmp_path, encoding="cp1252").sources[0]
    assert ktesn.parse("", "java").sizes.tolist() == [1]


def test_deep_nesting_takes_no_recursion():
    assert ktesn.parse(f"x = {'(' * 20_000}1{')' * 20_000}", "javascript").sizes[0] > 20_000


def test_a_missing_grammar_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "tree_sitter_go", None)
    reader._grammar.cache_clear()
    with pytest.raises(ImportError, match=r"ktesn\[code\]"):
        ktesn.parse("package a", "go", errors="skip")


def test_python_spans_are_those_of_ast_even_after_odd_literals():
    code = 'é = "\\d€" + ü if 1else f("\\w", 2)\n\f\nclass A:\n    x = [y,\n z]\n'
    with warnings.catch_warnings(action="ignore"):
        nodes = [node for node in ast.walk(ast.parse(code)) if hasattr(node, "lineno")]
    expected = [(type(node).__name__, ast.get_source_segment(code, node)) for node in nodes]
    found = [each for each in texts(ktesn.parse(code, "python", values=True)) if each[1]]
    assert sorted(found) == sorted([("Module", code), *expected])


def test_other_files_in_a_folder_of_code_are_passed_over_and_counted(tmp_path):
    write_programs(tmp_path, "java", {"a/A": "class A {}"})
    write_programs(tmp_path, "python", {"b/b": "pass"})
    for name in "a/pom.xml", "a/A.class", *(f"b/{n}.txt" for n in range(30)):
        (tmp_path / name).write_text("<a/>")
    with pytest.warns(UserWarning, match=r"passed over 32 files .*30 \.txt"):
        assert len(ktesn.read(tmp_path)) == 2
    assert len(ktesn.read(tmp_path, "java")) == 1


def test_a_script_beside_the_data_makes_no_folder_of_code(tmp_path):
    for number in range(12):
        (tmp_path / f"{number}.json").write_text('{"a": 1}')
    (tmp_path / "make.py").write_text("pass")
    forest = ktesn.read(tmp_path)
    assert len(forest) == 13
    assert texts(forest)[-2:] == [("Module", "pass"), ("Pass", "pass")]


def test_spans_pass_between_processes_but_never_into_a_model(tmp_path, monkeypatch):
    programs = {str(n): f"// secret\n{program('c', functions('c', n, 2))}" for n in range(6)}
    write_programs(tmp_path / "code", "c", programs)
    alone = ktesn.read(tmp_path / "code", unit="function", n_jobs=1)
    monkeypatch.setattr(parallel, "LEAST_COST", 0)
    forest = ktesn.read(tmp_path / "code", unit="function", n_jobs=2)
    assert texts(forest) == texts(alone) == texts(pickle.loads(pickle.dumps(forest)))
    model = ktesn.TreeSVC().fit(forest, np.arange(12) % 2)
    ktesn.save(model, tmp_path / "model")
    assert b"secret" not in (tmp_path / "model").read_bytes() + pickle.dumps(model)
    assert ktesn.load(tmp_path / "model").kernel_.trees_.spans is None
