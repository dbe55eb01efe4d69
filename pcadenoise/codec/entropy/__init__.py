"""Planes of integers to bytes and back, with an adaptive model of their neighbourhoods."""
