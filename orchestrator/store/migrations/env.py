"""Alembic runs this file. `database.py` lends it a connection that holds the schema's lock."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
