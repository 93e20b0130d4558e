"""The face in a scan: looked for when it is first needed, and only once."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from numpy.typing import NDArray

from shface.errors import InputError
from shface.facemodel.find import Pose, check_size, find_face, follow_face
from shface.facemodel.template import Template, builtin_template
from shface.facemodel.view import view_cloud, view_mesh
from shface.geometry.cloud import valid_points
from shface.geometry.meshes import sample_surface
from shface.scan import Scan
from shface.settings import Units, check_units

MESH_SAMPLES, FEWEST_POINTS = 100_000, 100


@dataclass(frozen=True, eq=False)
class FittedFace:
    """What every step shares of one scan. All of it is in the scan's own frame and unit.

    Later steps keep in `shared` whatever several settings have in common. The face is first
    looked for at the `last_pose`, if there is one.
    """

    scan: Scan
    units: Units
    template: Template
    shared: dict = field(default_factory=dict)
    last_pose: Pose | None = None

    @cached_property
    def view(self) -> Scan:
        """A range image: the scan itself, or a mesh or cloud as seen from the front."""
        scan = self.scan
        if scan.is_grid:
            return scan
        if scan.triangles is None:
            xyz = view_cloud(self._scanned, self._found)
        else:
            xyz = view_mesh(scan.xyz, scan.triangles, self._found)
        return Scan(xyz, scan.landmarks, units=self.units)

    @cached_property
    def points(self) -> NDArray:
        """The valid points of the view."""
        return self._scanned if self.scan.is_grid else valid_points(self.view.xyz.reshape(-1, 3))

    @cached_property
    def pose(self) -> Pose:
        """The template's fit to the view, which leaves out a mesh's teeth and eyeballs."""
        pose = self._found.fitted_to(self.points, self.template)
        if self.units == "auto":
            check_size(pose, self.template, self._scanned, self.scan.lens)
        return pose

    @property
    def landmarks(self) -> NDArray:
        return self.pose.to_scan(self.template.landmarks_of(self.pose.weights))

    def after(self, frame: FittedFace) -> FittedFace:
        """The same scan as a camera's next frame, if it can be one."""
        ours, theirs = ((each.scan.xyz.shape, each.scan.lens, each.units) for each in (self, frame))
        is_next = self.scan.is_grid and ours == theirs
        return replace(self, last_pose=frame._found) if is_next else self

    @cached_property
    def _scanned(self) -> NDArray:
        xyz, triangles = self.scan.xyz.reshape(-1, 3), self.scan.triangles
        points = valid_points(
            xyz if triangles is None else sample_surface(xyz, triangles, MESH_SAMPLES)
        )
        if not self.scan.is_grid and len(points) < FEWEST_POINTS:
            raise InputError(f"{len(points)} points are too few to hold a face; give a denser scan")
        return points

    @cached_property
    def _found(self) -> Pose:
        followed = self.last_pose and follow_face(self._scanned, self.last_pose)
        return followed or find_face(self._scanned, self.units, self.scan.lens)


def fitted(
    scan: Scan | FittedFace, units: Units = "auto", template: Template | None = None
) -> FittedFace:
    """A scan's face, in the unit that the scan or the caller names. A fit in hand is kept."""
    if not isinstance(scan, Scan | FittedFace):
        raise InputError(f"expected a Scan, as `read_scan` gives; got {type(scan).__name__}")
    if (units := check_units(units)) == "auto":
        units = scan.units
    if scan.units not in ("auto", units):
        raise InputError(f"the scan was read in {scan.units}, not {units}; name one unit")
    if isinstance(scan, Scan):
        return FittedFace(scan, units, template or builtin_template())
    if scan.units == units and template is None:
        return scan
    return FittedFace(scan.scan, units, template or scan.template)


def find_landmarks(scan: Scan, units: Units = "auto") -> NDArray:
    """Find the left and right outer eye corners, the nose tip and the chin.

    Returns points of shape (4, 3) in the scan's own frame and unit. Left and right are the
    person's own. A scan with no face in it raises `InputError`.
    """
    return fitted(scan, units).landmarks


def front_view(scan: Scan, units: Units = "auto") -> Scan:
    """A mesh or cloud as a range image of its face, in its own frame. A range image is kept."""
    return fitted(scan, units).view
