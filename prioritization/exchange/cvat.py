"""CVAT for images 1.1, where a class is a tag on an image."""

import re
from collections.abc import Iterator
from io import StringIO

from defusedxml import DefusedXmlException, ElementTree

from prioritization.errors import InputError
from prioritization.exchange.rows import LabelRow, row_of_choices


def is_xml(text: str) -> bool:
    return bool(re.match(r"\s*<(\?xml|!|annotations)", text))


def cvat_rows(text: str) -> Iterator[LabelRow]:
    count = 0
    try:
        for _, element in ElementTree.iterparse(StringIO(text.lstrip())):
            if element.tag != "image":
                continue
            count += 1
            place, name = f"Image {element.get('id', count)}", element.get("name", "")
            tags = element.findall("tag")
            labels = [tag.get("label", "") for tag in tags if tag.get("source") != "auto"]
            row = row_of_choices(place, name, labels)
            if tags and not labels:
                problem = "A model set its tag (source auto), so it is no label. Review it in CVAT."
                row = row._replace(problem=problem)
            # A project's export has a folder for each subset.
            subset = element.get("subset")
            yield row._replace(stored_as=f"{subset}/{name}" if subset else name)
            element.clear()
    except (ElementTree.ParseError, DefusedXmlException) as error:
        raise InputError(f"The XML cannot be read ({error}). Export it again.") from error
    if not count:
        raise InputError("The XML lists no images. Export it as CVAT for images 1.1.")
