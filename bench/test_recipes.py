"""The manual's recipe that downloads a model, and so is not among the tests."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "inputs.md"


def test_word_vectors_from_the_hub(report):
    [code] = re.findall(r"^```py\n(.*?)^```$", PAGE.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    names = {}
    exec(code, names)
    model = names["model"]
    assert "graded" in model.best_params_["weights"]
    report("the recipe for word vectors", score=model.best_score_, bag=model.bag_score_)
