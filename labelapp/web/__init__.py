"""What pages and API routes share: sign-in, permissions, forms and middleware."""
