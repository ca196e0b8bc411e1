"""From the records that feeds really carry to posts, deletes and events to ignore."""

from hiniku.shapes.framing import RegistryUnavailable
from hiniku.shapes.parser import SHAPES, Parser, fitting_shape, shape_advice

__all__ = ["SHAPES", "Parser", "RegistryUnavailable", "fitting_shape", "shape_advice"]
