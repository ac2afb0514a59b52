"""The compiled arithmetic behind the features. Importing any module here loads numba."""
