"""Trained models as plain arrays, evaluated with NumPy.

Each part checks its own shapes when it is made and raises ValueError, so a model that loads can
also be run.
"""

from gaswatch.core.inference.base import TrainedModel

__all__ = ["TrainedModel"]
