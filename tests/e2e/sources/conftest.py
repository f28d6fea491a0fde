from e2e.api.conftest import fleet

__all__ = ["fleet"]
