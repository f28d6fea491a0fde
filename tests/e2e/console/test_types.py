"""The console's types are generated from the cluster daemon's OpenAPI document."""

import json
import subprocess

from e2e.pages import assert_current
from harness import tool
from harness.programs import ROOT

TYPES = ROOT / "admin-ui/src/api/types.ts"
TOOLS = ROOT / "scripts/eslint"
HEADING = """\
// Generated from the API's OpenAPI document by openapi-typescript. To refresh it:
//   REDOUBT_UPDATE_DOCS=1 scripts/test tests/e2e/console/test_types.py
"""


def run_tool(name, *arguments, given):
    command = [tool("node"), TOOLS / "node_modules/.bin" / name, *arguments]
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


def test_the_types_of_the_console_are_current(lab):
    document = lab.fleet(sentinels=1).api.get("/openapi.json")
    document["paths"] = {}  # The console uses only the named schemas.
    subprocess.run([ROOT / "scripts/lib/node-modules", TOOLS], check=True)
    flags = ["--root-types", "--root-types-no-schema-prefix", "--alphabetize"]
    types = run_tool("openapi-typescript", *flags, given=json.dumps(document))
    types = HEADING + types[types.index("export ") :]
    assert_current(TYPES, run_tool("prettier", "--stdin-filepath", TYPES, given=types))
