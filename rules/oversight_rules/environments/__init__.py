"""The built-in environment specs."""

from pathlib import Path

FOLDER = Path(__file__).parent
