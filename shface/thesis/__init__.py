"""Chapter 4 of the thesis as written: clean, crop, register, and map onto the sphere."""
