"""One record for each operator. They drive the generic tests, the fuzzer and the surface test."""

from . import (
    broadcast,
    elementwise,
    gather,
    group,
    move,
    normalise,
    order,
    reduce,
    scatter,
    slices,
    statistics,
    unique,
)

FAMILIES = (
    broadcast,
    elementwise,
    gather,
    group,
    move,
    normalise,
    order,
    reduce,
    scatter,
    slices,
    statistics,
    unique,
)
OPERATORS = {record.name: record for family in FAMILIES for record in family.RECORDS}
