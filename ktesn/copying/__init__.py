"""Finding copies: trees of which one holds much of another, such as plagiarised programs.

`pipeline` has the steps. `submissions` says what is compared, `patterns` by what, `fragments` finds
what two submissions share, and `page` shows that in their sources.
"""

from ktesn.copying.pipeline import copies
from ktesn.copying.result import Copies

__all__ = ["Copies", "copies"]
