"""A model in other languages: SQL, Python and JavaScript."""
