"""One record for each operator. They drive the generic tests, the fuzzer and the surface test."""

from . import broadcast, gather, reduce, scatter, slices, unique

FAMILIES = (broadcast, gather, reduce, scatter, slices, unique)
OPERATORS = {record.name: record for family in FAMILIES for record in family.RECORDS}
