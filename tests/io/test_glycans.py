"""One glycan is one tree however it is written, and another notation is never one node."""

import pytest

from ktesn.io import FormatError, as_forest, parse


def labels(text):
    return parse(text)[0].labels


@pytest.mark.parametrize(
    ("text", "condensed"),
    [
        ("b-D-Galp-(1-4)-b-D-Glcp", "Gal(b1-4)Glc"),
        ("beta-D-Galp-(1->4)-D-Glcp", "Gal(b1-4)Glc"),
        ("β-D-Galp-(1→4)-[α-L-Fucp-(1→3)]-β-D-GlcpNAc-(1→", "Gal(b1-4)[Fuc(a1-3)]GlcNAc"),
        ("a-D-Neup5Ac-(2-3)-b-D-Glcp2NAc", "Neu5Ac(a2-3)GlcNAc"),
        ("a-D-Fucp-(1-2)-a-L-Galp-(1-2)-b-D-Fruf", "D-Fuc(a1-2)L-Gal(a1-2)Fruf"),
        ("aLFucp(1-2)bDGalp(1-4)bDGlcp", "Fuc(a1-2)Gal(b1-4)Glc"),
        (
            "Neu5Aca(2-3)Galβ(1→4)GlcNAc-b(1-3)Rha(1-2)Glc",
            "Neu5Ac(a2-3)Gal(b1-4)GlcNAc(b1-3)Rha(?1-2)Glc",
        ),
        ("Fuc(a1)Gal(b1-4)Glc", "Fuc(a1-?)Gal(b1-4)Glc"),
        ("Neu5Ac(a2)Gal(b4)[Fuc(a2)]Glc", "Neu5Ac(a2-?)Gal(b1-4)[Fuc(a1-2)]Glc"),
        ("Glc(α1-2β)Fru", "Glc(a1-2)Fru"),
        ("Glc(α1↔2β)Fru", "Glc(a1-2)Fru"),
        ("Gal(1-4)Glc", "Gal(?1-4)Glc"),
        ("{Fuc(a1-?)}Gal(b1-4)Glc", "Gal(b1-4)[Fuc(a1-?)]Glc"),
        ("{6P}{Fuc(a1-2)Gal(b1-3/4)}Gal(b1-4)Glc", "Gal(b1-4)[6P(?-?)][Fuc(a1-2)Gal(b1-3/4)]Glc"),
    ],
)
def test_other_ways_to_write_iupac(text, condensed):
    assert parse(text) == as_forest([text]) == parse(condensed)


def test_labels_of_unknown_places():
    assert labels("Rib-ol(1-3)Glc") == ["Glc", "Rib-ol(1-3)"]
    assert labels("Fuc(a1)Gal(b1-4)Glc") == ["Glc", "Gal(b1-4)", "Fuc(a1-?)"]
    assert labels("{Fuc(a1-?)}Gal(b1-4)Glc") == ["Glc", "Gal(b1-4)", "Fuc(a1-?)"]


@pytest.mark.parametrize(
    ("edge", "linkage"),
    [("2:1 1:4", "?1-4"), ("2:a1 1:b2", "a1-2"), ("2:b1 1:3|6", "b1-3/6"), ("2 1", "??-?")],
)
def test_kcf_edges_equal_iupac_linkages(edge, linkage):
    entry = f"ENTRY G Glycan\nNODE 2\n1 Glc\n2 Gal\nEDGE 1\n1 {edge}\n///"
    assert parse(entry) == parse(f"Gal({linkage})Glc")
    assert labels(entry)[1] == f"Gal({linkage.replace('??', '?')})"


@pytest.mark.parametrize(
    "text",
    [
        *("Galb4GlcNAc", "Neu5Aca3Gal", "Galb4GlcNAc(b1-3)Gal", "GalbGlc", "Ab4GNb", "LacNAc"),
        *("Hex5HexNAc4", "Hex5", "HexNAc2", "Man9GlcNAc2", "H5N4F1", "Hex(5)HexNAc(4)"),
        *("G00055MO", "FA2G2S1", "GM1", "lactose", "[Gal(b1-4)Glc(b1-3)]nGal"),
    ],
)
def test_another_notation_is_never_one_node(text):
    with pytest.raises(FormatError):
        parse(text, "iupac")
    with pytest.raises(FormatError, match=":3: "):
        parse(f"id,glycan\n1,Gal(b1-4)Glc\n2,{text}")
    with pytest.raises(FormatError, match="tree 1: "):
        as_forest(["Gal(b1-4)Glc", text])


@pytest.mark.parametrize(
    "name",
    [
        "Glc",
        "GlcNAc6S",
        "Neu5,9Ac2",
        "D-Fuc",
        "6dTal",
        "Leg",
        "LDManHep",
        "2,5-Anhydro-Man-ol",
        "Fruf",
    ],
)
def test_one_sugar_is_one_node(name):
    assert parse(name, "iupac")[0].labels == [name]
