"""What leaves Python: plots, the HTML report, and SQL and Python export."""
