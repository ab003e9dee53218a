"""Between the web server's event loop and Django's threads."""
