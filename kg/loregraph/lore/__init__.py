"""What a world is made of, as plain values. Nothing here reads or writes a store."""
