import re

# PostgreSQL takes no NUL, and UTF-8 has no form for a lone surrogate.
UNSTORABLE = re.compile("[\0\ud800-\udfff]")
