"""Run the accuracy experiments and print their tables. A stopped run resumes."""

import argparse
import warnings
from importlib import import_module

from scipy.linalg import LinAlgWarning
from sklearn.exceptions import ConvergenceWarning

EXPERIMENTS = {
    "tasks": "tasks.main",
    "words": "vectors.words",
    "sentences": "vectors.sentences",
    "measured": "measured.main",
    "pairs": "pairs.main",
    "nodes": "nodes.main",
    "exploring": "exploring.main",
    "outbreaks": "outbreaks.main",
    "binding": "binding.main",
    "clones": "clones.main",
    "submissions": "submissions.main",
    "linear": "approximation.linear",
    "nystroem": "approximation.nystroem",
    "paper": "paper.main",
    "glycans": "glycans.main",
}

parser = argparse.ArgumentParser("python -m bench.results", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(EXPERIMENTS)}")
names = parser.parse_args().names or EXPERIMENTS
if unknown := set(names) - set(EXPERIMENTS):
    parser.error(f"no experiment is named {', '.join(unknown)}")

# The grids include settings that are hopeless; cross-validation passes over them.
for category in ConvergenceWarning, LinAlgWarning:
    warnings.simplefilter("ignore", category)
for name in names:
    module, function = EXPERIMENTS[name].split(".")
    getattr(import_module(f"bench.results.{module}"), function)()
