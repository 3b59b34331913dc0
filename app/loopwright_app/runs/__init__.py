"""A project's runs, and the worker that trains them."""
