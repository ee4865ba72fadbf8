defaults:
  files:
    sum.c: |
      int add(int a, int b) {
        return a + b;
      }
      int main(int argc, char** argv) {
        if (argc > 1) return *(volatile int*)0;
        return add(40, 2) - 42;
      }
  setup: gcc -g -o sum sum.c
  normalization: {presets: [hex_address]}
