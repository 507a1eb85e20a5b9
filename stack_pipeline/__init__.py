"""Stacks untangles chat history into topics.

The public Python names are those of `stack_pipeline.definitions`. Everything else is internal:
scripts use the command line, its JSON, or the HTTP API.
"""

import os

# Our matrices are small, so a second BLAS thread only spins. It must be set before numpy loads.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
