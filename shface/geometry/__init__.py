"""Points, grids, rasterising, rigid motion and ICP. Nothing here knows of faces."""
