"""What reports show: plotly figures, and tables. They take results, and compute nothing."""
