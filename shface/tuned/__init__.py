"""The `tuned` preset: from a fitted face to its coefficients."""
