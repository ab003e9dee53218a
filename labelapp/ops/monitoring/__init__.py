"""What an operator watches: logs, readiness and metrics."""
