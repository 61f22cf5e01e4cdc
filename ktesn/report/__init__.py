"""What the pages of `explore` and `copies` share: one HTML file that loads nothing.

Users' text goes in as escaped text or as data, never as markup.
"""

from ktesn.report.page import REPORT, as_frame, html_page, resources
from ktesn.report.text import counted, shown, without_shared_folder

__all__ = [
    "REPORT",
    "as_frame",
    "counted",
    "html_page",
    "resources",
    "shown",
    "without_shared_folder",
]
