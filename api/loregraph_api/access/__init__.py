"""Who may do what: tokens, the guard before every route, and signing in to the pages.

The command line imports `tokens` and `callers`, so neither imports the library.
"""
