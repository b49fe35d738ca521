"""What is worth an editor's look in a book. Each kind of doubt is one small check."""
