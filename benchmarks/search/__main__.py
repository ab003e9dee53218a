"""python -m benchmarks.search [growth] [photographs]"""

import argparse
import os
import tempfile

import django


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["growth", "photographs"])
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    asked = parser.parse_args()
    if "growth" in asked.parts:
        with tempfile.TemporaryDirectory() as folder:
            os.environ.update(DATABASE_URL="", LABELAPP_S3_BUCKET="")  # never a real install's
            os.environ.update(LABELAPP_DATA_DIR=folder, DJANGO_SETTINGS_MODULE="labelapp.settings")
            django.setup()
            from benchmarks.search import growth

            print(growth.measured(asked.sizes))
    if "photographs" in asked.parts:
        from benchmarks.search import photographs

        print(photographs.measured())


if __name__ == "__main__":
    main()
