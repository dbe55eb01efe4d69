"""Defects that are no noise: spikes, stripes, hum and drift. Each is found first, and only what is found is changed.

A repair takes a `Tiled` value and gives one of floats, in which the gaps are filled. `survey` names the defects that a
small sample shows.
"""
