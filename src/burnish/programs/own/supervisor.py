"""A script that runs a shell command, and then kills every process that the command started.

It also kills them as soon as its *lifeline* closes. That is a pipe whose other end only burnish holds, so
it closes even on `kill -9`. The script starts for each row, so it imports little.

Usage: supervisor.py LIFELINE COMMAND
"""

import _thread
import os
import signal
import sys

_PR_SET_CHILD_SUBREAPER = 36


def supervise(lifeline: int, command: str) -> int:
    """Returns the command's exit status, as a shell would give it."""
    os.set_inheritable(lifeline, False)
    if sys.platform == "linux":
        import ctypes

        # Orphans become our children, so that even one which has left the process group can be found.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
    shell = os.posix_spawn(
        "/bin/sh", ["sh", "-c", command], os.environ, setpgroup=0, setsigdef=ignored_by_python
    )
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: _kill(-shell))
    _thread.start_new_thread(_watch, (lifeline, shell))

    ended = status = 0
    while ended != shell:
        ended, status = os.wait()
    _kill(-shell)
    if sys.platform == "linux":
        _kill_orphans()
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


def _watch(lifeline: int, shell: int) -> None:
    os.read(lifeline, 1)
    _kill(shell)


def _kill(target: int) -> bool:
    """A process, or a process group if negative. One that `sudo` started cannot be killed."""
    try:
        os.kill(target, signal.SIGKILL)
    except ProcessLookupError, PermissionError:
        return False
    return True


def _kill_orphans() -> None:
    """Each one that dies hands us its own children."""
    try:
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                killed = [child for child in _children() if _kill(child)]
                if not killed:
                    return
                os.wait()
    except ChildProcessError:
        return


def _children() -> list[int]:
    children = []
    for name in filter(str.isdecimal, os.listdir("/proc")):  # noqa: PTH208
        try:
            with open(f"/proc/{name}/stat", "rb") as file:  # noqa: PTH123
                parent = file.read().rpartition(b")")[2].split()[1]
        except OSError, IndexError:  # it has just ended
            continue
        if int(parent) == os.getpid():
            children.append(int(name))
    return children


if __name__ == "__main__":
    os._exit(supervise(int(sys.argv[1]), sys.argv[2]))
