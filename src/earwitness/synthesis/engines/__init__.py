"""The engines, each with a ``speak`` function. Only the worker process imports them."""
