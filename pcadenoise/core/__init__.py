"""What every job stands on: the data record, tiles, patches, moments, the basis and metrics."""
