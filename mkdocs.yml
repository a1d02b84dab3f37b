site_name: topi
docs_dir: build/manual
site_dir: build/site
use_directory_urls: false  # So that the site can be read from disk.
theme:
  name: readthedocs
  highlightjs: false  # It would be fetched from another site.

validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            force_inspection: true  # The elementwise operators are made from a table.
            show_root_heading: true
            show_signature_annotations: false
            show_source: false
            filters: public

nav:
  - README.md
  - docs/jit.md
  - docs/fuse.md
  - Operators:
      - docs/operators.md
      - docs/operators/indexing.md
      - docs/operators/order.md
      - docs/operators/reductions.md
      - docs/operators/groups.md
      - docs/operators/windows.md
      - docs/operators/convolution.md
      - docs/operators/images.md
      - docs/operators/elementwise.md
      - docs/operators/moving.md
  - docs/reference.md
  - docs/other-libraries.md
  - docs/numpy.md
  - docs/njit.md
  - docs/dask.md
  - docs/guarantees.md
  - docs/performance.md
  - docs/architecture.md
  - CHANGELOG.md
