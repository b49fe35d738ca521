from canon.conftest import author, king

__all__ = ["author", "king"]
