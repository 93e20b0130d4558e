"""Figures that only chapters draw."""
