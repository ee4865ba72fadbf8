files:
  bug.c: |
    #include <stdio.h>
    #include <stdlib.h>
    int main(int argc, char** argv) {
      char* volatile block = malloc(4);
      if (argv[1][0] == 'o') block[4] = 1;
      if (argv[1][0] == 'l') block = 0;
      free(block);
      puts("done");
    }
setup: gcc -g -fsanitize=address -o bug bug.c
stdio: pipes
normalization: {presets: [hex_address]}
cases:
  clean:
    command: ./bug clean
  overflow:
    command: ./bug overflow
    expect: {baseline: false, exit_code: 1, contains: [heap-buffer-overflow, "bug.c:5", ==<pid>==]}
  leak:
    command: ./bug leak
    expect: {baseline: false, exit_code: 1, contains: 4 byte(s) leaked}
