"""Slurm's notation for sets of numbers and of names."""

import re


def expand_numbers(text: str) -> list[int]:
    """'0-2,5' gives [0, 1, 2, 5]."""
    return [int(number) for number in _expand_ranges(text)]


def expand_names(text: str) -> list[str]:
    """'n[1-2],login' gives ['n1', 'n2', 'login']."""
    names = []
    for item in re.findall(r"(?:[^,\[]|\[[^\]]*\])+", text):
        match = re.fullmatch(r"(.*?)\[(.*?)\](.*)", item)
        if not match:
            names.append(item)
            continue
        for number in _expand_ranges(match[2]):
            names += expand_names(match[1] + number + match[3])
    return names


def _expand_ranges(text: str) -> list[str]:
    numbers = []
    for part in filter(None, text.split(",")):
        first, _, last = part.partition("-")
        numbers += [str(n).zfill(len(first)) for n in range(int(first), int(last or first) + 1)]
    return numbers
