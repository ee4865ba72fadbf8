"""docker_profile.py PROFILE COMMAND...: runs the command under a seccomp profile of Docker's.

The profile is read as Docker reads it for a container with the default capabilities.
"""

import ctypes
import json
import os
import platform
import sys
from typing import Any

CAPABILITIES = {
    f"CAP_{name}"
    for name in "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE NET_RAW "
    "SETFCAP SETGID SETPCAP SETUID SYS_CHROOT".split()
}
ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
COMPARISONS = "NE LT LE EQ GE GT MASKED_EQ".split()
ALLOW, ERRNO, EPERM = 0x7FFF0000, 0x00050000, 1


class Comparison(ctypes.Structure):
    _fields_ = [
        ("index", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("first", ctypes.c_uint64),
        ("second", ctypes.c_uint64),
    ]


def applies(rule: dict[str, Any]) -> bool:
    includes, excludes = rule.get("includes", {}), rule.get("excludes", {})
    return (
        ARCHITECTURE in includes.get("arches", [ARCHITECTURE])
        and ARCHITECTURE not in excludes.get("arches", [])
        and CAPABILITIES.issuperset(includes.get("caps", []))
        and CAPABILITIES.isdisjoint(excludes.get("caps", []))
    )


def comparison(test: dict[str, Any]) -> Comparison:
    operator = COMPARISONS.index(test["op"].removeprefix("SCMP_CMP_")) + 1
    return Comparison(test["index"], operator, test["value"], test.get("valueTwo", 0))


def load(profile: dict[str, Any]) -> None:
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(seccomp.seccomp_init(ERRNO | EPERM))
    for rule in filter(applies, profile["syscalls"]):
        allows = rule["action"] == "SCMP_ACT_ALLOW"
        action = ALLOW if allows else ERRNO | rule.get("errnoRet", EPERM)
        tests = [comparison(test) for test in rule.get("args") or []]
        array = (Comparison * len(tests))(*tests)
        for name in rule["names"]:
            number = seccomp.seccomp_syscall_resolve_name(name.encode())
            if number >= 0:
                seccomp.seccomp_rule_add_array(context, action, number, len(tests), array)
    if seccomp.seccomp_load(context) != 0:
        sys.exit("cannot load the profile")


def main() -> None:
    with open(sys.argv[1], encoding="utf-8") as file:
        load(json.load(file))
    bounds = ",".join(["-all", *(f"+{name[4:].lower()}" for name in sorted(CAPABILITIES))])
    os.execvp("setpriv", ["setpriv", f"--bounding-set={bounds}", *sys.argv[2:]])


if __name__ == "__main__":
    main()
