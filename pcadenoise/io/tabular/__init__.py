"""The one parser behind CSV signals and tables.

`dialect` and `workbook` give rows of cells; `header` and `sheet` find the data among them; `numbers` reads a column;
`columns` chooses those that are data.
"""
