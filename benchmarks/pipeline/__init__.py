"""From upload to ranking, on the real server and workers, through the HTTP API."""
