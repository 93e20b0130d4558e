"""Pictures of faces and surfaces: still portraits, and 3D figures that turn."""

import base64
import io
from collections.abc import Mapping
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageColor

from shface.geometry.raster import grid_triangles, rasterise
from shface.geometry.rigid import rotation_matrix
from shface.plots import style
from shface.thesis import Face

CLAY = "#e4d7c6"
LIGHT = np.array([-0.45, 0.45, 0.77])
PIXELS = 400
_HIDDEN = {"visible": False}


def view(turn_deg: float = 0, tilt_deg: float = 0) -> NDArray:
    """The rotation that turns a face to the viewer's right, then nods it forward."""
    turn, tilt = rotation_matrix(np.radians([[0, turn_deg, 0], [tilt_deg, 0, 0]]))
    return tilt @ turn


def render(
    xyz: NDArray, centre: ArrayLike, reach: float, tint: NDArray | None = None, pixels: int = PIXELS
) -> NDArray:
    """Light a grid of points as seen from +z, in a square `reach` either way from `centre`.

    `tint`, from -1 (orange) to 1 (blue) at each point, colours the surface. The fourth channel
    is opacity, so that the picture suits a light page and a dark one.
    """
    scale = (pixels - 1) / (2 * reach)
    x, y, z = (xyz.reshape(-1, 3) - np.append(np.asarray(centre)[:2], 0)).T * scale
    cols, rows = (pixels - 1) / 2 + x, (pixels - 1) / 2 - y
    triangles = grid_triangles(np.isfinite(xyz[..., 2]))

    def seen(values: NDArray) -> NDArray:
        """Values at the nearest surface: they ride on its depth, too small to reorder it."""
        carried = z + 1e-4 * np.nan_to_num(values.ravel())
        return (rasterise(cols, rows, carried, triangles, (pixels, pixels)) - depth) / 1e-4

    depth = rasterise(cols, rows, z.copy(), triangles, (pixels, pixels))
    normals = np.cross(*np.gradient(xyz, axis=(0, 1)))
    with np.errstate(invalid="ignore", divide="ignore"):
        normals /= np.linalg.norm(normals, axis=-1, keepdims=True) * np.sign(normals[..., 2:])
        light = np.nan_to_num(normals @ LIGHT, nan=0.6).clip(0, 1)
    colour = np.array(ImageColor.getrgb(CLAY), float)
    if tint is not None:
        amount = seen(tint.astype(float))[..., None]
        hue = np.where(amount > 0, ImageColor.getrgb(style.SKY), ImageColor.getrgb(style.ORANGE))
        colour = colour + abs(amount).clip(0, 1) * (hue - colour)
    lit = colour * (0.28 + 0.8 * seen(light)[..., None])
    rgb = np.where(np.isnan(lit), 0.6 * np.array(ImageColor.getrgb(CLAY)), lit.clip(0, 255))
    return np.dstack([rgb, 255 * np.isfinite(depth)]).astype(np.uint8)


def picture(rgb: NDArray, title: str = "", height: int = 250) -> go.Figure:
    """An image of bytes, without axes."""
    saved = io.BytesIO()
    Image.fromarray(rgb).save(saved, "WEBP", quality=90, method=2)
    source = "data:image/webp;base64," + base64.b64encode(saved.getvalue()).decode()
    # A page reads the aspect, to leave no empty space round a picture in a narrow column.
    meta = {"aspect": rgb.shape[1] / rgb.shape[0]}
    figure = style.figure(title=title, height=height, meta=meta, showlegend=False)
    figure.update_layout(xaxis=_HIDDEN, yaxis=_HIDDEN, margin={"l": 0, "r": 0, "t": 28, "b": 0})
    return figure.add_image(source=source, zsmooth="fast", hoverinfo="skip")


def portrait(
    xyz: NDArray,
    title: str,
    centre: ArrayLike,
    reach: float,
    rotation: NDArray | None = None,
    tint: NDArray | None = None,
    lines: Mapping[str, NDArray] | None = None,
    height: int = 250,
) -> go.Figure:
    """A grid of points after a `rotation` about `centre`, under polylines keyed by colour."""
    turn = np.eye(3) if rotation is None else rotation
    rgb = render((xyz - centre) @ turn.T, (0, 0), reach, tint)
    figure = picture(rgb, title, height)
    for colour, points in (lines or {}).items():
        x, y, _ = ((points - centre) @ turn.T).T * PIXELS / (2 * reach)
        figure.add_scatter(x=PIXELS / 2 + x, y=PIXELS / 2 - y, mode="lines+markers")
        figure.update_traces(line_color=colour, cliponaxis=False, selector=-1)
    return figure.update_layout(xaxis_range=[0, PIXELS], yaxis_range=[PIXELS, 0])


def depth_map(depth_mm: NDArray, title: str, height: int = 250) -> go.Figure:
    """Nearer is lighter, and a gap is black."""
    far, near = np.nanpercentile(depth_mm, [2, 100])
    grey = np.nan_to_num(50 + 205 * ((depth_mm - far) / (near - far)).clip(0, 1))
    return picture(grey.astype(np.uint8), title, height)


def turntable(
    surfaces: Mapping[str, NDArray],
    label: str = "",
    start: int = 0,
    tints: Mapping[str, NDArray] | None = None,
    **view: Any,
) -> go.Figure:
    """Grids of points with the same gaps, to turn by hand. Several get a slider, named `label`."""
    valid = np.isfinite(list(surfaces.values())[start][..., 2])
    corners = (np.cumsum(valid) - 1)[grid_triangles(valid)]
    points = {name: xyz[valid] for name, xyz in surfaces.items()}
    shades = {name: tint[valid] for name, tint in (tints or {}).items()}
    return solid(points, corners, label, start, shades, **view)


def solid(
    surfaces: Mapping[str, NDArray],
    corners: NDArray,
    label: str = "",
    start: int = 0,
    tints: Mapping[str, NDArray] | None = None,
    eye: tuple[float, float, float] = (0.9, 0.1, 1.5),
    height: int = 460,
) -> go.Figure:
    """The same for sets of vertices (n, 3) that share their triangles."""
    every = np.concatenate([*surfaces.values()])
    low, high = every.min(axis=0), every.max(axis=0)
    # Sixteen-bit whole numbers halve the page's size, and the axes are not shown.
    scale = 30_000 / (high - low).max()

    def vertices(name: str) -> dict[str, Any]:
        x, y, z = ((surfaces[name] - low) * scale).astype(np.int16).T
        tint = {"intensity": tints[name].astype(np.float32)} if tints else {}
        return {"x": x, "y": y, "z": z} | tint

    mesh = go.Mesh3d(
        **vertices(list(surfaces)[start]),
        **dict(zip("ijk", corners.T.astype(np.min_scalar_type(corners.max())), strict=True)),
        color=CLAY,
        colorscale=[style.ORANGE, CLAY, style.SKY],
        cmin=-1,
        cmax=1,
        showscale=False,
        hoverinfo="skip",
        lighting={"ambient": 0.4, "diffuse": 0.6, "specular": 0.05, "fresnel": 0},
        lightposition={"x": -320, "y": 320, "z": 0},
    )
    sizes = (high - low) * scale
    scene: dict[str, Any] = {
        f"{a}axis": _HIDDEN | {"range": [0, n]} for a, n in zip("xyz", sizes, strict=True)
    }
    scene |= {
        "aspectratio": dict(zip("xyz", 1.25 * sizes / sizes.max(), strict=True)),
        "camera": {"eye": dict(zip("xyz", eye, strict=True)), "up": {"x": 0, "y": 1, "z": 0}},
    }
    figure = style.figure(height=height, margin={"l": 0, "r": 0, "t": 0, "b": 0}, uirevision=1)
    figure.add_trace(mesh).update_layout(scene=scene | {"dragmode": "orbit"})
    if len(surfaces) > 1:
        figure.frames = [go.Frame(data=[go.Mesh3d(**vertices(n))], name=n) for n in surfaces]
        figure.update_layout(sliders=[slider(list(surfaces), label, start)])
    return figure


def slider(names: list[str], label: str, start: int, above_px: int = 0) -> dict[str, Any]:
    """Steps through a figure's frames, which have these names."""
    at_once = {"mode": "immediate", "frame": {"duration": 0}, "transition": {"duration": 0}}
    return {
        "steps": [{"label": n, "method": "animate", "args": [[n], at_once]} for n in names],
        "active": start,
        "currentvalue": {"prefix": f"{label} ", "xanchor": "center", "font": {"size": 15}},
        "x": 0.05,
        "len": 0.9,
        "pad": {"b": 8, "t": 20 + above_px},
    }


def portraits(faces: Mapping[str, Face]) -> list[go.Figure]:
    """Registered faces, each under its title."""
    return [portrait(face.xyz, title, (0, 10, -20), 90, view(20)) for title, face in faces.items()]
