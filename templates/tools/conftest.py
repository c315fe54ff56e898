"""Being here puts this folder on the tests' path, wherever `pytest` is run from."""
