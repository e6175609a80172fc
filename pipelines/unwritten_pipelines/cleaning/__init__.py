"""`unwritten clean`: removing what no current result needs."""
