"""The brands: ours in `manifests/`, and the user's. Importing this reads none of them."""

from roostd.brands.base import Brand
from roostd.brands.registry import Registry

__all__ = ["BRANDS", "Brand"]

BRANDS = Registry()
