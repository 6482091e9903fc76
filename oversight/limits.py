"""Every limit on the size of input. docs/limits.md states them for users."""

MAX_LESSON_CHARS = 1_000_000
MAX_FILE_BYTES = 256 * 1024 * 1024
MAX_FOLDER_FILES = 20_000
MAX_CONFIG_BYTES = 1024 * 1024
MAX_NESTING = 100
MAX_NAME_CHARS = 500
MAX_RECALL = 1_000_000
