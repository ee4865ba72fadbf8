"""The manual's examples run, and its links lead somewhere."""

import re

import pytest
from harness import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(name, text, id=f"{page.stem}-{name}")
    for page in PAGES
    for text, name in re.findall(
        r"^```yaml\n(# (\S+\.retake\.yaml)\n.*?)^```", page.read_text(), re.S | re.M
    )
]


def test_the_manual_has_examples():
    assert len(EXAMPLES) >= 10


@pytest.mark.parametrize("name, text", EXAMPLES)
def test_an_example_runs_and_repeats(project, name, text):
    project.write(name, text)
    project.retake("test", "-u")
    project.retake("test")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w\- ]", "", h).lower().replace(" ", "-") for h in headings
            ]
