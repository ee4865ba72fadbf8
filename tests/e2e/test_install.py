"""What `cmake --install` and `./dev package` deliver, used from outside the checkout."""

import shutil
import subprocess
import tarfile

import pytest
from harness import BUILD, REPOSITORY
from suite_helpers import echo, follow_the_readme


def output_of(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def need(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    output_of("cmake", "--install", BUILD, "--prefix", folder)
    return folder


def test_the_man_page_has_every_flag_and_no_warning(prefix):
    need("man")
    page = prefix / "share/man/man1/retake.1"
    shown = subprocess.run(["man", "--warnings", "-l", page], capture_output=True, text=True)
    assert shown.stderr == ""
    for flag in ("--update", "--shard", "--follow", "--ignore", "--allow-write"):
        assert flag in shown.stdout
    assert (prefix / "share/retake/schemas/scenario.schema.json").exists()


@pytest.mark.parametrize(
    "line, expected",
    [("rev", ["review"]), ("test --upd", ["--update"]), ("run --sandbox req", ["required"])],
)
def test_bash_and_fish_complete(prefix, line, expected):
    need("fish")
    bash = f"""source {prefix}/share/bash-completion/completions/retake
        COMP_WORDS=(retake {line}); COMP_CWORD={line.count(" ") + 1}; _retake; echo $COMPREPLY"""
    assert output_of("bash", "-c", bash).split() == expected
    fish = (
        f"source {prefix}/share/fish/vendor_completions.d/retake.fish; complete -C 'retake {line}'"
    )
    offered = output_of("fish", "--no-config", "-c", fish, env={"HOME": prefix}, cwd=prefix)
    assert [row.split("\t")[0] for row in offered.splitlines()] == expected


def test_zsh_completes(prefix, project):
    need("zsh")
    start_up = (
        f"PS1='> '; fpath+=({prefix}/share/zsh/site-functions); autoload compinit; compinit -u"
    )
    steps = [{"type": "retake rev\t--col\tne\t"}, {"wait": "retake review --color=never"}]
    scenario = {"command": "zsh -d", "files": {"~/.zshrc": start_up}, "steps": steps}
    project.run({**scenario, "sandbox": {"mode": "off"}})


def test_ctest_runs_and_updates_scenarios(prefix, project):
    project.write(
        "CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.16)
        project(greeter C)
        add_executable(greet greet.c)
        enable_testing()
        find_package(retake REQUIRED)
        retake_add_tests(tests PROGRAMS greet)
        """,
    )
    project.write("greet.c", '#include <stdio.h>\nint main(void) { puts("built here"); }\n')
    project.scenario("command: greet\n", "tests/greets")
    echo(project, "tests/later", skip="not yet")
    build = project.top / "build"
    output_of(
        "cmake", "-GNinja", "-S", project.folder, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}"
    )
    output_of("cmake", "--build", build)
    assert subprocess.run(["ctest"], cwd=build, capture_output=True).returncode != 0
    output_of("cmake", "--build", build, "--target", "retake-update")
    assert "built here" in project.read("tests/greets.baseline.json")
    assert "tests/later (Skipped)" in output_of("ctest", cwd=build)


def test_the_packages_run_outside_the_checkout(project):
    need("patchelf")
    deb, tarball = output_of(REPOSITORY / "dev", "package", BUILD, project.top).split()
    assert "libc6" in output_of("dpkg-deb", "--field", deb, "Depends")
    output_of("dpkg-deb", "--extract", deb, project.top / "deb")
    with tarfile.open(tarball) as archive:
        archive.extractall(project.top / "tar")
    (unpacked,) = (project.top / "tar").iterdir()
    assert (unpacked / "lib/retake/libwslay.so.1").exists()
    for line in output_of("ldd", unpacked / "bin/retake").splitlines():
        if "=>" in line and str(unpacked) not in line:
            assert line.split(".")[0].strip() in ("libc", "libm", "libdl", "librt", "libpthread")

    follow_the_readme(project, project.top / "deb/usr/bin")
    follow_the_readme(project, unpacked / "bin")
