"""The `console` blocks of Markdown pages."""

import pytest
from harness import REPOSITORY
from suite_helpers import report_of

PAGE = """---
title: For the site's generator
files: {fruit.txt: "pear\\napple\\n"}
environment: {WORD: hello}
---
# A guide

```console
Text before the first prompt is prose.
$ mkdir sub && cd sub; NAME=Ada   # they last
$ greet() {
>   echo "$WORD, $NAME"
> }
$ # only a comment
$ alias up='cd ..'
```

1. In a list:

   ~~~Console
   $ greet; basename "$PWD"
   hello, Ada
   sub

   $ up; sort \\
       fruit.txt
   apple
   pear
   $
   ~~~

> ```console title="In a quote"
> $ echo a; echo; echo b >&2; printf 'c  '
> a
>
> b
> c
> ```

````markdown
```console
$ false
```
````

```console skip
$ false
```

<!-- retake: skip -->
```console
$ false
```

```sh
$ false
```

```console
$ cat <<END
> {{home}} é
> END
{{home}} é
$ seq 100
1
...
50
...
$ pwd; cat
<working-directory>
$ cat missing
cat: missing: * (glob)
$ false
[1]
$ echo '[2]'
[2]
```
"""


def block(text):
    return f"Before\n\n```console\n{text}```\nAfter"


@pytest.mark.parametrize("start, ending", [("", "\n"), ("\ufeff", "\r\n")])
def test_a_page_passes_and_an_update_restores_it(any_user_project, start, ending):
    project = any_user_project
    right = (start + PAGE).replace("\n", ending).encode()
    project.write("guide.md", right)
    assert "1 passed" in project.retake("test", "-u", "guide.md").stdout
    wrong = right.replace(b"   pear", b"   plum").replace(b"> b", b"> x").replace(b"[1]", b"[3]")
    wrong = wrong.replace(f"> a{ending}>{ending}".encode(), b"").replace(b"   sub", b"   ")
    wrong = wrong.replace(f"Ada{ending}   {ending}".encode(), f"Ada{ending}   x{ending}".encode())
    page = project.write("guide.md", wrong)
    assert "-   plum\n  +   pear\n" in project.retake("test", "guide.md", status=1).stdout
    assert page.read_bytes() == wrong
    project.retake("test", "-u", "guide.md")
    assert page.read_bytes() == right
    assert sorted(path.name for path in project.folder.iterdir()) == [".retake", "guide.md"]


@pytest.mark.parametrize(
    "before, after",
    [
        ("$ seq 5\n1\n...\n4\n", "$ seq 5\n1\n...\n5\n"),
        ("$ seq 3\n\\d (re)\nx\n", "$ seq 3\n\\d (re)\n2\n3\n"),
        ("$ true\nold\n\n$ true\n", "$ true\n\n$ true\n"),
        ("$ test -f none\n", "$ test -f none\n[1]\n"),
        ("$ echo a; false\na\n", "$ echo a; false\na\n[1]\n"),
        ("$ echo a\na\n[1]\n", "$ echo a\na\n"),
        ("$ echo a; (exit 2)\na\n[1]\n", "$ echo a; (exit 2)\na\n[2]\n"),
        ("$ false\n...\n", "$ false\n...\n[1]\n"),
        ("$ echo a; (exit 139)\na\n", "$ echo a; (exit 139)\na\n[139]\n"),
        (
            "$ printf '%s\\n' '> a' '$ b' ... '```' $'\\e[m\\t'x\n",
            "$ printf '%s\\n' '> a' '$ b' ... '```' $'\\e[m\\t'x\n"
            "\\x3e a (esc)\n\\x24 b (esc)\n\\x2e.. (esc)\n\\x60`` (esc)\n\\x1b[m\\tx (esc)\n",
        ),
    ],
)
def test_a_change_fails_and_its_update_passes(project, before, after):
    project.write("a.md", block(before))
    project.retake("test", "a.md", status=1)
    project.retake("test", "-u", "a.md")
    assert project.read("a.md") == block(after)
    project.retake("test", "a.md")


@pytest.mark.parametrize("command", ["no-such-program", "sleep 600"])
def test_a_page_with_a_failed_run_is_kept(project, command):
    text = "---\ntimeout_ms: 1000\n---\n" + block(f"$ {command}\n$ echo a\nb\n")
    project.write("a.md", text)
    assert "a.md:7:" in project.retake("test", "-u", "a.md", status=1).stdout
    assert project.read("a.md") == text


def test_a_page_can_show_a_missing_program(project):
    project.write("a.md", block("$ no-such-program\n*not found (glob)\n[127]\n"))
    project.retake("test", "a.md")


def test_lines_may_be_unordered(project):
    front = "---\nnormalization: {unordered: lines}\n---\n"
    project.write("a.md", front + block("$ seq 3\n3\n1\n2\n"))
    project.retake("test", "a.md")
    project.write("a.md", front + block("$ seq 3\n3\n1\n1\n"))
    project.retake("test", "a.md", status=1)


@pytest.mark.parametrize(
    "text, told",
    [
        ("```consoel\n$ true\n```\n", "has nothing to run"),
        ("---\nenviroment: {A: b}\n---\n" + block("$ true\n"), "a.md:2:1: enviroment"),
        (block("$ echo \\\n"), "a.md:4: the command ends with"),
        ("---\ncommand: ls\n---\n" + block("$ true\n"), "a page has no such key"),
        ("---\nfiles: [\n---\n" + block("$ true\n"), "a.md:"),
        (block("$ true\n").encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_wrong_page_is_refused(project, text, told):
    project.write("a.md", text)
    assert told in project.retake("test", "a.md", status=2).stderr


def test_included_pages_are_sharded_and_reported(project):
    for name in "abcd":
        project.write(f"docs/{name}.md", block("$ true\n"))
    project.write("docs/prose.md", "No block.")
    project.write("other.md", block("$ false\n"))
    project.write("retake.yaml", "include: docs/*.md")
    shards = [report_of(project, "--shard", shard)["scenarios"] for shard in ("1/2", "2/2")]
    assert sorted(it["id"] for it in sum(shards, [])) == [f"docs/{name}.md" for name in "abcd"]
    project.write("docs/a.md", block("$ echo '<b>'\n"))
    project.retake("test", "--report", "html=a.html", "--report", "junit=a.xml", status=1)
    assert "+&lt;b&gt;" in project.read("a.xml") and "the output changed" in project.read("a.html")


@pytest.mark.parametrize("name", ["text-tests.md", "getting-started.md"])
def test_the_manual(project, name):
    project.write(name, (REPOSITORY / "docs" / name).read_bytes())
    project.write("retake.yaml", {"defaults": {"programs": {"retake": project.retake_path}}})
    project.retake("test", name)


def test_output_is_added_below_a_last_line_that_has_no_newline(project):
    project.write("it.md", b"```console\n$ seq 2\n1")
    project.retake("test", "-u", "it.md")
    assert project.read("it.md") == "```console\n$ seq 2\n1\n2\n"


@pytest.mark.parametrize("page", [">```console\n>$ %s\n>```\n", " ```console\n$ %s\n```\n"])
def test_output_keeps_its_first_blank_where_markdown_takes_one(project, page):
    project.write("it.md", (page % "echo ' $ x'").encode())
    project.retake("test", "-u", "it.md")
    assert "  $ x\n" in project.read("it.md")
    project.retake("test", "it.md")


def test_output_does_not_turn_a_rule_at_the_top_into_front_matter(project):
    project.write("it.md", "---\n```console\n$ echo ---\n```\n")
    project.retake("test", "-u", "it.md")
    assert "1 passed" in project.retake("test", "it.md").stdout
