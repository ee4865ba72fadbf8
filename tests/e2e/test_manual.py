"""Each page of the manual that has `console` blocks is run by `retake test`, as it is."""

import pytest
from harness import REPOSITORY

PAGES = [
    page
    for page in [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
    if "\n```console\n" in page.read_text()
]
AUDITS = ("auditing.md", "auditing-changes.md")


def test_the_pages_are_found():
    assert len(PAGES) >= 7


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_says_what_happens(project, page):
    defaults = {"programs": {"retake": project.retake_path}}
    if page.name in AUDITS:
        if project.retake("audit", "--", "true", status=None).status == 3:
            pytest.skip("this host does not allow the full sandbox")
        # An audit needs namespaces and ptrace for itself.
        defaults.update(sandbox={"mode": "off"}, observe="sample")
    project.write(page.name, page.read_bytes())
    project.write("retake.yaml", {"defaults": defaults})
    project.retake("test", page.name)
