"""Pages and API routes, with whatever only they need. No feature imports another."""
