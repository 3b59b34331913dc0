"""Enable GPU, Install extras, and the choice of the worker's Python."""
