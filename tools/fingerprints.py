#!/usr/bin/env python3
"""Prints the lines of src/upgrade/released.txt for the releases at the commits given."""

import re
import subprocess
import sys


def git(*arguments: str) -> str:
    return subprocess.run(["git", *arguments], check=True, capture_output=True, text=True).stdout


def digest(text: str) -> str:
    """As `hash` in src/upgrade/merge.rs."""
    value = 0
    for byte in b"".join(text.encode().split()):
        value = (value ^ byte) * 16777619 % 2**32
    return f"{value:x}"


def fingerprint(line: str) -> str:
    comment = re.sub(r'^(?:[^"#]|"[^"]*")*', "", line)
    code = digest(line.removesuffix(comment))
    return f"{code}#{digest(comment)}" if comment else code


for commit in sys.argv[1:]:
    folder = f"{commit}:legalize-rules"
    for path in git("ls-tree", "-r", "--name-only", folder).split():
        print(commit[:7], path, *map(fingerprint, git("show", f"{folder}/{path}").splitlines()))
