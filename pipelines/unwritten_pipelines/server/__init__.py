"""`unwritten ui`: Dagster's web server and daemon, behind a token."""
