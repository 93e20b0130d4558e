"""What hides part of a simulated face. Each is vertices and triangles, in the head's own frame."""

import numpy as np
from numpy.typing import NDArray

from shface.geometry.raster import grid_triangles
from shface.geometry.rigid import rotation_matrix
from shface.geometry.spherical import directions

Mesh = tuple[NDArray, NDArray]


def joined(*meshes: Mesh) -> Mesh:
    """Several meshes as one."""
    starts = np.cumsum([0, *(len(vertices) for vertices, _ in meshes)])
    triangles = [corners + start for (_, corners), start in zip(meshes, starts, strict=False)]
    return np.vstack([vertices for vertices, _ in meshes]), np.vstack(triangles).astype(np.int32)


def surgical_mask(skin: NDArray, landmarks: NDArray, rng: np.random.Generator) -> Mesh:
    """Pleated cloth, taut from the bridge of the nose to under the chin, and across the cheeks."""
    from scipy.spatial import ConvexHull

    eyes_y, nose, chin = landmarks[:2, 1].mean(), landmarks[2], landmarks[3]
    top_mm, centre = eyes_y - rng.uniform(8, 18), nose - [0, 15, 80]
    x, y, z = skin.T
    under = skin[(y < top_mm) & (y > chin[1] - 12) & (z > centre[2] - 20)]
    planes = ConvexHull(under[:: len(under) // 1500 + 1] - centre).equations
    rays = directions(np.radians(np.linspace(55, 155, 90)), np.radians(np.linspace(12, 168, 70)))
    radius = 1 / (rays @ planes[:, :3].T / -planes[:, 3]).max(axis=-1)
    height = radius * rays[..., 1]
    pleats = rng.uniform(0.5, 1.5) * np.sin(height / rng.uniform(2.5, 4) + rng.uniform(0, 7))
    cloth = centre + (radius + rng.uniform(3, 6) + pleats)[..., None] * rays
    # Its upper edge falls away from the nose.
    edge_mm = top_mm - 0.15 * abs(cloth[..., 0])
    return cloth.reshape(-1, 3), grid_triangles(centre[1] + height < edge_mm - 1)


def hand(skin: NDArray, landmarks: NDArray, rng: np.random.Generator) -> Mesh:
    """A palm and four fingers, laid on a cheek, the mouth, the chin, or an eye and the brow."""
    side = rng.choice([-1, 1])
    aim = np.array([[45, -15], [0, -38], [15, -65], [35, 40]])[rng.integers(4)] * [side, 1]
    target = landmarks[2] + [*(aim + rng.normal(0, 5, 2)), 0]
    ball = directions(np.linspace(0, np.pi, 16), np.linspace(0, 2 * np.pi, 17))
    corners = grid_triangles(np.ones(ball.shape[:2], bool))
    parts = [ball * [42, 50, 13] - [0, 70, 0]]
    parts += [ball * [10, 55, 9] + [x, -5 - abs(x) / 3, 0] for x in (-27, -9, 9, 27)]
    vertices, triangles = joined(*((part.reshape(-1, 3), corners) for part in parts))
    # The wrist lies below and outside, and the hand turns with the curve of the face.
    roll = side * np.radians(rng.uniform(10, 80))
    turn = rotation_matrix([0, aim[0] / 100, 0]) @ rotation_matrix([0, 0, roll])
    local = (skin - target) @ turn
    beneath = (abs(local[:, 0]) < 36) & (abs(local[:, 1] + 20) < 65)
    lift_mm = local[beneath, 2].max() + rng.uniform(6, 12)
    return (vertices + [0, 0, lift_mm]) @ turn.T + target, triangles
