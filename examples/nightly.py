"""A nightly job: add the day's images to a pool, and report on them.

    python nightly.py POOL QUEUE FOLDER

Set LABELAPP_URL and LABELAPP_TOKEN (a lead's), and install pandas. It writes batches.csv and
bugs.csv, and exits with 3 if the new images look unlike the earlier ones.
"""

import sys

from labelapp_client import Client


def nightly(pool: int, queue: int, folder: str) -> int:
    with Client() as client:
        added = client.add_images(pool, folder)
        client.wait(added)
        batches = client.batches(queue, timeout=3600)  # It waits until the images are scored.
        client.export(queue, "bugs.csv", scope="bugs")
    table = batches.to_frame().drop(columns="unfamiliar")
    table.to_csv("batches.csv", index=False)
    print(table[["name", "images", "bugs", "accuracy_low", "accuracy_high", "flagged"]].head(7))
    [new] = (batch for batch in batches if batch.id == added.id)
    if not new.flagged:
        return 0
    print(f"{new.name} looks unlike the earlier batches ({', '.join(new.changes)}). Look at:")
    print(*(image.file_name for image in new.unfamiliar), sep="\n")
    return 3


if __name__ == "__main__":
    sys.exit(nightly(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]))
