from ..peers.with_polars import pl


def to_csr(rows, columns, values, nodes):
    frame = pl.DataFrame({"row": rows, "column": columns, "value": values})

    def call():
        found = frame.sort("row", maintain_order=True)
        starts = found["row"].search_sorted(pl.int_range(nodes + 1, eager=True), "left")
        return starts, found["column"], found["value"]

    return call
