command: gdb -q -nx -batch -ex 'run crash' -ex backtrace ./sum
expect: {contains: SIGSEGV}
