"""Who may do what: tokens, authentication, and the permission that each route requires.

The command line imports `tokens` and `callers`, so neither imports the library.
"""
