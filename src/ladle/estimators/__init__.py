"""The scikit-learn classes and their settings. Only here are stages put together."""
