"""The `layers` check of scripts/lint, on small trees of its own."""

import shutil
import subprocess
import sys

import pytest

from harness import ROOT, tool

SOUND = {
    "common/layers.txt": "base  Results\n",
    "common/base/result.h": [],
    "cli/layers.txt": "output  Tables\n",
    "cli/output/table.h": [],
    "server/layers.txt": "# In order.\ndata  Keys\nfeatures/types  Types\nfeatures  The other commands\n",
    "server/data/keys.h": ["common/base/result.h"],
    "server/features/types/set/set.h": ["server/data/keys.h"],
    "server/features/types/geo/geo.h": ["server/features/types/set/set.h"],
    "server/features/search/index.h": ["server/features/types/geo/geo.h"],
    "server/node.h": ["server/features/search/index.h"],
}


def lint(root, changes):
    """Each source is given as the list of what it includes. None leaves a file out."""
    shutil.copytree(ROOT / "scripts/linters", root / "scripts/linters")
    for name, content in (SOUND | changes).items():
        if content is not None:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            text = content if isinstance(content, str) else "".join(f'#include "{header}"\n' for header in content)
            (root / name).write_text(text)
    subprocess.run([tool("git"), "init", "--quiet", root], check=True)
    command = [sys.executable, "-m", "linters", "--only", "layers"]
    return subprocess.run(command, cwd=root / "scripts", capture_output=True, text=True)


def test_folders_that_keep_the_order_pass(tmp_path):
    result = lint(tmp_path, {})
    assert (result.returncode, result.stdout) == (0, "== layers\nAll checks passed.\n")


FAULTS = {
    "a later folder": (
        {"server/data/keys.cpp": ["server/features/search/index.h"]},
        "server/data/keys.cpp includes server/features/search/index.h, which comes later in server/layers.txt",
    ),
    "a later folder by a relative path": (
        {"server/data/keys.cpp": ["../features/search/index.h"]},
        "server/data/keys.cpp includes server/features/search/index.h, which comes later",
    ),
    "a nested folder that is listed earlier": (
        {"server/features/types/set/set.cpp": ["server/features/search/index.h"]},
        "set.cpp includes server/features/search/index.h, which comes later",
    ),
    "a file at the root": ({"server/data/keys.cpp": ["server/node.h"]}, "includes server/node.h, which comes later"),
    "a cycle of subfolders": (
        {"server/features/types/set/set.cpp": ["server/features/types/geo/geo.h"]},
        "\n  server/features/types/set/set.cpp includes server/features/types/geo/geo.h\n",
    ),
    "another program": ({"server/node.cpp": ["cli/output/table.h"]}, "table.h, which belongs to another part"),
    "a program from common": ({"common/base/result.cpp": ["server/node.h"]}, "node.h, which belongs to another part"),
    "an unlisted folder": ({"server/misc/misc.h": []}, "server/misc is not listed in server/layers.txt"),
    "a listed folder that is gone": ({"cli/output/table.h": None}, "lists cli/output, which has no sources"),
    "no description": ({"cli/layers.txt": "output\n"}, "cli/layers.txt does not say what cli/output holds"),
    "no list": ({"cli/layers.txt": None}, "cli/layers.txt is missing"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_fails_the_check_and_is_named(tmp_path, fault):
    changes, complaint = FAULTS[fault]
    result = lint(tmp_path, changes)
    assert result.returncode == 1
    assert complaint in result.stdout
