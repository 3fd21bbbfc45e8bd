"""Pictures that a program holds in memory."""

import numpy as np
from PIL import Image

from ..errors import UserError
from .media import as_seen, check_size, unreadable

Pixels = Image.Image | np.ndarray


def read_pixels(given: Pixels) -> Image.Image:
    """As its file would be read. `given` is left as it is."""
    try:
        image = _from_array(given) if isinstance(given, np.ndarray) else given
        check_size(image)
        return as_seen(image)
    except (UserError, OSError, ValueError) as error:  # Pillow reads an opened file only now
        raise unreadable("picture", error) from error


def _from_array(array: np.ndarray) -> Image.Image:
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))):
        raise UserError(
            f"the shape is {array.shape}; use [height, width] or [height, width, 1, 3 or 4], "
            "and a list for several pictures"
        )
    if array.dtype.kind in "fb" and array.min() >= 0 and array.max() <= 1:
        array = (array * 255.0).round().astype(np.uint8)
    if array.dtype != np.uint8:
        raise UserError(f"the values are {array.dtype}; use uint8, or floats from 0 to 1")
    return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)
