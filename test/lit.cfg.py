"""Lets LLVM's lit run the suite: `lit test/`, or `lit --param binaries=DIR test/`."""

import os
import shutil
from pathlib import Path
from typing import Any

import lit.formats  # type: ignore[import-not-found]

config: Any = globals()["config"]
lit_config: Any = globals()["lit_config"]

root = Path(__file__).resolve().parent.parent
binaries = Path(lit_config.params.get("binaries", root / "target" / "debug")).resolve()

config.name = "gmir"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mir", ".test"]
config.test_source_root = str(root / "test")
config.test_exec_root = str(binaries / "lit")
config.environment["PATH"] = os.pathsep.join([str(binaries), os.environ["PATH"]])
config.substitutions += [
    (r"(?<![\w/.-])llc(?![\w.-])", "gmir-llc"),
    (r"(?<![\w/.-])FileCheck(?![\w.-])", "gmir-filecheck"),
]
config.available_features.update(name for name in ["llc-22"] if shutil.which(name))
