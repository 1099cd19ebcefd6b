"""Rewrites the pages that are out of date, or with ``--check`` only names them."""

import sys

from amaranth import Elaboratable

from . import ROOT, generate

if __name__ == "__main__":
    Elaboratable._MustUse__silence = True  # most cores here are only looked at
    for path, text in generate().items():
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            print(path.relative_to(ROOT).as_posix())
            if sys.argv[1:] != ["--check"]:
                path.write_text(text, encoding="utf-8")
