"""Being here puts this folder on the tests' path, wherever `pytest` is run from."""

import pytest

pytest.register_assert_rewrite("shared.tests")
