"""One tile: the methods that code its samples, lossy, bounded and exact."""
