"""Pictures of matches, node scores, subtrees and Gram matrices. They need the extra ``plot``.

Each function draws on `ax`, or on a new figure, and returns the axes. A tree that is too large is
drawn as an outline of the nodes that matter most. There "+7" counts the nodes folded under a
node, and a dotted line passes over some levels.
"""

from ktesn.plot.matrix import gram
from ktesn.plot.trees import matches, node_scores, top_subtrees

__all__ = ["gram", "matches", "node_scores", "top_subtrees"]
