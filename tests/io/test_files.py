"""Files, folders, encodings, options and limits."""

import gzip
import io
import subprocess
import sys

import pytest
from samples import SAMPLES

from ktesn.io import FormatError, parse, read, source
from ktesn.io.languages import CODE_FORMATS, LANGUAGES
from ktesn.io.registry import FORMATS
from ktesn.io.source import SUFFIXES

SAVED = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "blank lines": lambda text: ("\n\n" + text + "\n \n\n").encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "tabs": lambda text: text.replace(" (", "\t(").replace(" |", "\t|").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


def content(forest):
    return forest.to_brackets(), None if forest.targets is None else forest.targets.tolist()


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def test_every_format_has_a_sample():
    assert SAMPLES.keys() | {"parquet", "workbook"} == FORMATS.keys() == SUFFIXES.keys()


@pytest.mark.parametrize("format", SAMPLES)
def test_how_a_file_was_saved_changes_nothing(tmp_path, format):
    name, text = SAMPLES[format]
    expected = content(parse(text, format))
    for way, save in SAVED.items():
        for file in [name.upper()] + ["unnamed"] * (format not in CODE_FORMATS):
            (tmp_path / file).write_bytes(save(text))
            assert content(read(tmp_path / file)) == expected, (way, file)


@pytest.mark.parametrize("format", sorted(SAMPLES.keys() - {"html", "iupac", "swc", *LANGUAGES}))
def test_other_encodings_must_be_named(tmp_path, format):
    name, text = SAMPLES[format]
    (tmp_path / name).write_bytes(text.encode("cp1252"))
    with pytest.raises(FormatError, match=f"{name}.*encoding"):
        read(tmp_path / name)
    for encoding in ("cp1252", "utf-16"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        assert read(tmp_path / name, encoding=encoding) == parse(text, format)


def test_line_numbers_hold_in_a_long_file():
    assert parse("1:a($)\n\n# note\n" * 20_000).names[-1] == "<string>:59998"


def test_utf16_without_a_mark_is_not_misread():
    with pytest.raises(FormatError, match="encoding"):
        read(io.BytesIO("(a (b))".encode("utf-16-le")))


@pytest.mark.parametrize(
    ("format", "text", "size"),
    [
        ("xml", "<?xml version='1.0' encoding='latin-1'?><é/>", 1),
        ("python", "# coding: latin-1\né", 3),
        ("html", "<p>é<p>", 5),
    ],
)
def test_documents_may_use_their_own_encoding(format, text, size):
    assert read(io.BytesIO(text.encode("latin-1")), format).sizes.tolist() == [size]


def test_a_folder_is_one_forest(tmp_path, symlink):
    write(tmp_path, {"b/y/1.txt": "(c)\n(d)", "a/2.nwk": "(a)b;", "README.md": "Hi", ".x": "?"})
    write(tmp_path, {"K.zarr/c/0": "?", "K.zarr.partial/c/0": "?"})
    symlink(tmp_path, tmp_path / "b/loop")
    forest = read(tmp_path, targets="folder")
    assert content(forest) == ("(b (a))\n(c)\n(d)\n", ["a", "b", "b"])
    assert forest.names[2] == f"{tmp_path / 'b/y/1.txt'}:2"
    listed = read([tmp_path / "b/y", tmp_path / "a/2.nwk"], targets="folder")
    assert listed.targets.tolist() == ["y", "y", "a"]


def test_a_file_outside_the_class_folders_is_refused(tmp_path):
    write(tmp_path, {"a/1.txt": "(a)", "2.txt": "(b)"})
    with pytest.raises(ValueError, match=r"2\.txt lies in no subfolder"):
        read(tmp_path, targets="folder")


def test_skipping_keeps_folder_targets_aligned(tmp_path):
    write(tmp_path, {"a/1.xml": "<a><b>", "a/2.txt": "prose", "b/1.xml": "<c/>"})
    with pytest.warns(UserWarning, match=r"(?s)1\.xml:1: no element.*2\.txt: cannot tell"):
        assert content(read(tmp_path, targets="folder", errors="skip")) == ("(c)\n", ["b"])


def test_source_code_is_picked_from_among_other_files(tmp_path):
    write(tmp_path, {"m.py": "pass", "setup.cfg": "[x]"})
    assert read(tmp_path, "python").names.tolist() == [str(tmp_path / "m.py")]
    with pytest.raises(ValueError, match="holds no html files"):
        read(tmp_path, "html")


def test_standard_input_and_open_files(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(b"(a)"))))
    assert read(["-", io.StringIO("\n(b)")]).names.tolist() == ["<stdin>:1", "<file>:2"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "penn"}, "format must be one of 'bracket'"),
        ({"errors": "ignore"}, "errors must be one of 'raise', 'skip'"),
        ({"encoding": "klingon"}, "no text encoding 'klingon'"),
        ({"veiw": 1}, "no option 'veiw'"),
        ({"words": "no"}, "words must be True or False"),
        ({"linkage": "drop"}, "linkage does not apply to bracket"),
        ({"targets": "folder"}, "no folder"),
    ],
)
def test_wrong_options(options, message):
    with pytest.raises(ValueError, match=message):
        read(io.BytesIO(b"(a)"), **options)


def test_limits(monkeypatch, tmp_path):
    assert len(parse("(" + "a" * 1_000_000 + ")")[0].label) == 1_000_000
    with pytest.raises(FormatError, match=r"label 'a+\.\.\.' passes the limit of 1,000,000"):
        parse("(" + "a" * 1_000_001 + ")")
    with pytest.raises(FormatError, match=r"target .* passes the limit"):
        parse("a" * 1001 + ":a($)")
    monkeypatch.setattr(source, "MAX_BYTES", 1000)
    for data in (b"(a)\n" * 251, gzip.compress(b"(a)\n" * 251)):
        (tmp_path / "big").write_bytes(data)
        with pytest.raises(FormatError, match="big: passes the limit of 1,000 bytes"):
            read(tmp_path / "big")


def test_a_cut_gzip_file_is_refused():
    with pytest.raises(FormatError, match="gzip data is damaged"):
        read(io.BytesIO(gzip.compress(b"(a)\n" * 100)[:-9]))


def test_no_heavy_library_is_imported():
    code = "import sys, ktesn.io as f; f.as_forest([('a', [])]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    heavy = {"Bio", "lxml", "networkx", "nltk", "pandas", "scipy", "selectolax", "sklearn"}
    assert not heavy.intersection(modules)
