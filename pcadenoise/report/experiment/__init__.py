"""The figures, page and files of an experiment."""
