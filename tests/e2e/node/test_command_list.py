"""The command list of docs/compatibility.md comes from the node's own table."""


from e2e.pages import assert_current
from harness import ROOT, as_dict

HEADING = "## Commands\n"
INTRODUCTION = """
`COMMAND DOCS` gives each one's arguments. This list is written from the node's command table by running
`tests/e2e/node` with `REDOUBT_UPDATE_DOCS=1`.

| Group | Commands |
|---|---|
"""


def command_rows(node):
    docs = node.call("COMMAND", "DOCS")
    groups = {}
    for name, details in sorted(as_dict(docs).items()):
        fields = as_dict(details)
        subcommands = sorted(sub.decode().split("|")[1].upper() for sub in fields.get(b"subcommands", [])[::2])
        listed = f" ({', '.join(sub for sub in subcommands if sub != 'HELP')})" if subcommands else ""
        groups.setdefault(fields[b"group"].decode(), []).append(f"`{name.decode().upper()}`{listed}")
    return "".join(f"| {group} | {', '.join(entries)} |\n" for group, entries in sorted(groups.items()))


def test_the_compatibility_page_lists_the_commands_of_the_table(node):
    page = ROOT / "docs/compatibility.md"
    wanted = page.read_text().partition(HEADING)[0].rstrip() + "\n\n" + HEADING + INTRODUCTION + command_rows(node)
    assert_current(page, wanted)
