"""The file around the tiles."""
