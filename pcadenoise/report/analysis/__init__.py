"""The figures and page of the report on one input."""
