"""From a file to a scan: one reader per format."""

# Each module has `read(path, options) -> Scan`, and `companions(path)` if it reads other files.
# They are imported on first use, because trimesh alone takes half a second.
FORMATS = {
    ".abs": "frgc",
    ".abs.gz": "frgc",
    ".data": "rap3df",
    ".npy": "array",
    ".bnt": "bosphorus",
    ".png": "image",
    ".tif": "image",
    ".tiff": "image",
    ".ply": "mesh",
    ".obj": "mesh",
    ".stl": "mesh",
    ".off": "mesh",
    ".glb": "gltf",
    ".gltf": "gltf",
    ".pcd": "pcd",
    ".xyz": "cloud",
}
