"""The pcadenoise command line."""
