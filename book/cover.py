"""Redraw the front page's picture: `python -m book.cover`."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from book.definitions import definitions
from book.plots import faces
from book.plots.surfaces import patch_cm
from shface import registered_face
from shface.datasets.simulated import cohort
from shface.plots import style
from shface.settings import Settings

DEGREES = (5, 15, 30, 50, 100, 200)
PIXELS, TRIM, LABEL_PIXELS = 320, 26, 36

if __name__ == "__main__":
    face = registered_face(cohort(1).records[0].load(), Settings())
    mappings = definitions("mappings")
    surface, coefficients = mappings.expanded(face, Settings(), mappings.FINE_DEGREE)
    y, x = np.ogrid[-1 : 1 : PIXELS * 1j, -1 : 1 : PIXELS * 1j]
    oval = ((0.98 - np.hypot(x / 0.8, y)) * PIXELS / 2).clip(0, 1)[..., None]
    cameos = []
    for degree in DEGREES:
        points = (
            patch_cm(mappings.rebuilt(coefficients, degree), surface, margin=60) @ faces.view(12).T
        )
        lit = faces.render(points, (2.4, 0.3), 8.4, pixels=PIXELS)
        cameos.append(np.dstack([lit[..., :3], oval * lit[..., 3:]])[:, TRIM:-TRIM])
    row = np.hstack(cameos).astype(np.uint8)
    image = Image.fromarray(np.pad(row, [(0, LABEL_PIXELS), (0, 0), (0, 0)]))
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(28)
    for n, degree in enumerate(DEGREES):
        place = (n + 0.5) * image.width / len(DEGREES), PIXELS
        draw.text(place, f"degree {degree}", style.GREY, font, anchor="ma")
    image.save(Path(__file__).parent / "_static" / "cover.png", optimize=True)
