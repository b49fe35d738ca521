"""What an author does to a world. Every write here passes the gate."""
