"""`ktesn copies`."""

from pathlib import Path

import pytest
from command_files import table
from programs import functions, program, renamed, write_programs

import ktesn

STARTER = functions("java", 99, 8)


@pytest.fixture(autouse=True)
def folders(command):
    programs = {f"{name}/Main": STARTER + functions("java", name) for name in ("ada", "bob", "=cy")}
    programs["eve/Main"] = STARTER
    programs["eve/Mine"] = renamed(program("java", functions("java", "=cy")))
    write_programs("class", "java", programs)
    write_programs("starter", "java", {"Main": STARTER})
    Path("class/ada/Main.class").write_bytes(b"\xca\xfe\xba\xbe\0\0\0")
    Path("class/bob/pom.xml").write_text("<project/>")
    for number in range(20):
        Path(f"starter/input{number}.txt").write_text("1 2 3")


def test_from_a_folder_to_the_pairs(command):
    status, out, err = command("copies", "class", "--base", "starter")
    assert status == 0
    (row,) = table(out)
    assert (Path(row["first"]), Path(row["second"])) == (
        Path("class/=cy/Main.java"),
        Path("class/eve/Mine.java"),
    )
    assert "passed over 2 files" in err
    assert "too small to judge: eve" in err
    assert "proves no intent" in err
    with pytest.warns(UserWarning, match="passed over"):
        found = ktesn.copies(ktesn.read("class"), ktesn.read("starter", "java"))
    assert float(row["score"]) == pytest.approx(found.scores[0], abs=1e-4)


def test_by_folder_and_the_outputs(command):
    words = "copies", "class", "--base", "starter", "--by", "folder", "-o"
    for name in 2 * ["pairs.csv", "class/report.html"]:
        assert command(*words, name)[:2] == (0, "")
    (row,) = table(Path("pairs.csv").read_text("utf-8"))
    assert (row["first"], row["second"]) == ("'=cy", "eve")
    assert "<bdi>eve</bdi>" in Path("class/report.html").read_text("utf-8")
    assert "must end in .html or .csv" in command(*words, "starter/Main.java")[2]
    Path("marks.csv").write_text("ada,1\n")
    assert command(*words, "marks.csv")[0] == 1


def test_a_file_that_cannot_be_read_is_named_and_stops_nothing(command):
    own = functions("python", 0)
    write_programs("scripts", "python", {"a": own, "b": own[::-1], "broken": "print 1\n"})
    status, out, err = command("copies", "scripts")
    assert (status, len(table(out))) == (0, 1)
    assert "broken.py:1" in err
