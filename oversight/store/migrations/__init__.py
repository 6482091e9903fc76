"""Alembic migrations. They only go forward."""
