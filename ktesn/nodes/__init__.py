"""Nodes and pairs of nodes as examples, and their contexts.

`dataset` has `Nodes`. `links` steps from a node to those near it, and with it `patterns` lists the
labels of a context and `numbers` its numbers. `views` names the contexts, and
`contexts` has what a model keeps of them.
"""

from ktesn.nodes.contexts import Contexts, InContext
from ktesn.nodes.dataset import Nodes

__all__ = ["Contexts", "InContext", "Nodes"]
