import re

_FILE_ENDING = re.compile(
    r"(?<=.)\.(onnx|safetensors|pt2?|pth|ckpt|bin|zip|tar(\.\w{2,3})?|tgz|npz|npy|parquet"
    r"|[ct]sv|xlsx|jsonl)$",
    re.I,
)


def without_file_ending(name: str) -> str:
    """Models and pools are named after their files unless someone names them."""
    return _FILE_ENDING.sub("", name)
