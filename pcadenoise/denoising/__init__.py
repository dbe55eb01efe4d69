"""Local PCA: group similar patches, shrink each group's eigenvalues, and average the results."""
