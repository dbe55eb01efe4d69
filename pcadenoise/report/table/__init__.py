"""The figures, page and result sheets of a table's PCA."""
