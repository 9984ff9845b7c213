"""Find people in surveillance video by their hair and clothing."""

import lazy_loader

# The names in __init__.pyi are imported on first use, so that a query never loads the video libraries.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
