"""The stated limits. Input past one is refused quickly; ``docs/input.md`` lists them."""

MAX_COLUMNS = 100_000
MAX_CLASSES = 100
MAX_CELL_CHARACTERS = 100_000
MAX_LINE_CHARACTERS = 20_000_000
MAX_MODEL_BYTES = 64 * 2**20
MAX_MODEL_NESTING = 20
MAX_LISTED_VALUES = 5
