"""One record for each operator. They drive the generic tests, the fuzzer and the surface test."""

import importlib
import pkgutil

_NAMES = [module.name for module in pkgutil.iter_modules(__path__) if module.name != "record"]
_FAMILIES = [importlib.import_module(f"{__name__}.{name}") for name in _NAMES]

OPERATORS = {record.name: record for family in _FAMILIES for record in family.RECORDS}
