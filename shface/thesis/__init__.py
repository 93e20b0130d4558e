"""Chapter 4 of the thesis as written: clean, crop, register, and map onto the sphere."""

from shface.thesis.cleaning import clean, fill_gaps, remove_spikes, smooth
from shface.thesis.cropping import crop
from shface.thesis.face import Face
from shface.thesis.mappings import MAPPINGS, Surface, base_radius_cm, from_edge_deg, map_face
from shface.thesis.registration import align_to_average, register
from shface.thesis.window import locate

__all__ = [
    "MAPPINGS",
    "Face",
    "Surface",
    "align_to_average",
    "base_radius_cm",
    "clean",
    "crop",
    "fill_gaps",
    "from_edge_deg",
    "locate",
    "map_face",
    "register",
    "remove_spikes",
    "smooth",
]
