"""Draw the last run's times, from bench/output/speed.json, as bench/output/speed.png."""

import json

import matplotlib.pyplot as plt
import numpy as np

from bench.data import OUTPUT

SIDES = {
    "best_rival": ("the best of SciPy, a k-d tree and Numba", "#b0b0b0"),
    "ktesn": ("ktesn", "#1f5fa6"),
}


def main() -> None:
    figures = json.loads((OUTPUT / "speed.json").read_text())
    cases = {
        title: found | {"best_rival": found["ktesn"] * found["speedup"]}
        for title, found in figures.items()
        if "speedup" in found and not title.startswith("small")
    }
    figure, ax = plt.subplots(figsize=(8, 1.2 + 0.42 * len(cases)), layout="constrained")
    for place, (side, (label, colour)) in enumerate(SIDES.items()):
        times = [found[side] for found in cases.values()]
        bars = ax.barh(
            np.arange(len(cases)) + 0.4 * place - 0.2, times, 0.4, label=label, color=colour
        )
    ax.bar_label(
        bars, [f"{found['speedup']:.2g}× faster" for found in cases.values()], padding=3, fontsize=8
    )
    ax.set_yticks(range(len(cases)), cases)
    ax.invert_yaxis()
    ax.set(xscale="log", xlabel="seconds for the whole Gram matrix on two threads (log scale)")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(SIDES), frameon=False)
    figure.savefig(OUTPUT / "speed.png", dpi=100)


if __name__ == "__main__":
    main()
