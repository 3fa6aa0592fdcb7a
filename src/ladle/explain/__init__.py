"""Why a row gets its answer: explanations, reasons, and cells that are unknown or unusual."""
