"""The reservoir activation kernel for trees."""

import lazy_loader

__version__ = "0.3.0"

# The names are listed in __init__.pyi and load at first use, since importing scikit-learn takes
# longer than most Gram matrices.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
