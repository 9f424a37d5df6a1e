from tests.linting.project import project  # noqa: F401
