"""File formats. Libraries parse them; ``header`` and ``meaning`` decide what the cells stand for."""
