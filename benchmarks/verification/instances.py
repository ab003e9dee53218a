"""VNN-COMP 2021's properties, with the verdicts that its tools published."""

import csv
from dataclasses import dataclass
from pathlib import Path

from benchmarks.common.data import data_folder

INT8 = "int8"


@dataclass(frozen=True)
class Group:
    title: str
    limit: float  # seconds for each instance
    target: int  # of 30
    alterations: tuple[str, ...]  # a percentage to prune, or INT8


L2 = Group("MNIST_L2", 60, 29, ("7", "12", INT8))
L4 = Group("MNIST_L4", 60, 18, ("7", "12", INT8))
OVAL = Group("OVAL21", 120, 8, ("0.1", "1", "3"))
GROUPS = (L2, L4, OVAL)


@dataclass(frozen=True)
class Instance:
    group: Group
    model: Path
    prop: Path
    published: str  # sat, unsat or unknown

    def __str__(self) -> str:
        return f"{self.model.stem} {self.prop.stem}"


def instances() -> list[Instance]:
    data, groups = data_folder(), {"mnist-net_256x2.onnx": L2, "mnist-net_256x4.onnx": L4}
    with (data / "verification" / "verdicts.csv").open(newline="") as file:
        return [
            Instance(
                groups.get(row["model"], OVAL),
                data / "models" / row["model"],
                data / "verification" / row["property"],
                row["verdict"],
            )
            for row in csv.DictReader(file)
        ]
