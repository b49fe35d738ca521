"""The routes of the pages: each reads a form, calls the library and fills a template."""
