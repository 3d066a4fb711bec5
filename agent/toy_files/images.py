"""Reads an image file."""

import io
import warnings

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from uema.agent.common.readings import Array

MAX_MEGAPIXELS = 80
#: A larger image is shrunk to this many pixels on its longer side.
KEPT_PIXELS = 512
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP")
_TOO_LARGE = f"it is past the limit of {MAX_MEGAPIXELS} megapixels"


def pixels(content: bytes) -> Array:
    """(height, width, 4) bytes of colour and opacity, the way up that a photo viewer shows it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            opened = Image.open(io.BytesIO(content), formats=_FORMATS)
            if opened.width * opened.height > MAX_MEGAPIXELS * 1e6:
                raise ValueError(_TOO_LARGE)
            image = ImageOps.exif_transpose(opened)
    except UnidentifiedImageError:
        raise ValueError("it is no PNG, JPEG, GIF, BMP, TIFF or WebP; save it as one") from None
    except Image.DecompressionBombError:
        raise ValueError(_TOO_LARGE) from None
    except (OSError, SyntaxError) as error:
        raise ValueError(f"it is damaged ({error})") from None
    if image.mode in ("I", "F"):
        raise ValueError("its numbers do not say what white is; save it with 8 or 16 bits")
    if image.mode.startswith("I;16"):
        # Pillow would clip these to a byte.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    image = image.convert("RGBA")
    image.thumbnail((KEPT_PIXELS, KEPT_PIXELS), Image.Resampling.BOX)
    return np.asarray(image)
