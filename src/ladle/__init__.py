"""Ladle: Logical Analysis of Data, Lazy and Eager.

``__init__.pyi`` lists the public names. Each is imported on first use, so that loading a model and
predicting needs neither Numba nor scikit-learn.
"""

import lazy_loader

__version__ = "0.3.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
