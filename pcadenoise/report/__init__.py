"""Figures and self-contained pages, made from finished results."""
