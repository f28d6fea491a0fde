import os


def assert_current(page, wanted):
    """For a page of the manual that is generated."""
    if os.environ.get("REDOUBT_UPDATE_DOCS"):
        page.write_text(wanted)
    assert page.read_text() == wanted, "run this test with REDOUBT_UPDATE_DOCS=1"
