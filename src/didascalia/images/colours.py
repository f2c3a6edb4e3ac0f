"""Bring a picture's colours into 8-bit sRGB, which is what every encoder has learnt from."""

import io
from functools import lru_cache
from itertools import product

import numpy as np
from PIL import ExifTags, Image, ImageCms

WHITES = (1, 255, 1023, 4095, 65535)  # of floats, and of 8, 10, 12 and 16 bits
UNSEEN = 2  # levels of 255, by which the many copies of sRGB's own profile differ


def in_srgb(image: Image.Image) -> Image.Image:
    """The picture as its colour profile describes it, and on white where it is transparent."""
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):  # which `convert` would clip to white or black
        image = _to_8_bits(image)
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    mode = {"CMYK": "CMYK", "L": "L", "LA": "L"}.get(image.mode, "RGB")
    if isinstance(profile, bytes) and (transform := _transform(profile, mode)):
        image = transform.apply(image.convert(mode))
    if alpha:
        (image := image.convert("RGBA")).putalpha(alpha)
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    image = image.convert("RGB")
    image.info.pop("icc_profile", None)  # or it would be applied a second time
    return image


@lru_cache(32)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None if it changes nothing, or if the profile is broken, as viewers then ignore it too."""
    try:
        srgb = ImageCms.createProfile("sRGB")
        transform = ImageCms.buildTransform(io.BytesIO(profile), srgb, mode, "RGB")
    except ImageCms.PyCMSError:
        return None
    colours = np.array([[*product(range(0, 256, 51), repeat=3)]], np.uint8)
    probe = Image.fromarray(colours).convert(mode)
    change = np.array(transform.apply(probe), int) - np.array(probe.convert("RGB"))
    return transform if np.abs(change).max() > UNSEEN else None


def _to_8_bits(image: Image.Image) -> Image.Image:
    """Files seldom say how many of their bits they use, so the brightest pixel tells."""
    stored = np.asarray(image)
    pixels = np.nan_to_num(stored.astype(np.float32), posinf=0, neginf=0)
    pixels -= min(pixels.min(), 0)
    top = float(pixels.max())
    white = next((white for white in WHITES if top <= white), top)
    if image.mode == "F" and top > 1:  # a measurement, or light beyond white
        white = top
    grey = (pixels // (white / 255)).clip(0, 255).astype(np.uint8)
    if getattr(image, "tag_v2", {}).get(ExifTags.Base.PhotometricInterpretation) == 0:
        grey = 255 - grey  # a scanner's TIFF, in which zero is white
    if "transparency" in image.info:
        grey[stored == image.info["transparency"]] = 255
    return Image.fromarray(grey)
