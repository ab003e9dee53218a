"""Puts generated Markdown between a page's markers, and leaves the prose around them alone."""


def with_part(page: str, part: str, text: str) -> str:
    start, end = f"<!-- generated: {part} -->", f"<!-- end: {part} -->"
    before, found, rest = page.partition(start)
    _, closed, after = rest.partition(end)
    if not found or not closed:
        raise ValueError(f"The page has no place for {part}. Put back the lines {start} and {end}.")
    return f"{before}{start}\n{text}\n{end}{after}"
