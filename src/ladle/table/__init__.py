"""Tables in memory: what each column is, and how new data lines up with a model."""
