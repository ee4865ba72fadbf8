#include <cstdio>

#include "cli/version_text.h"

int main() { std::puts(retake::cli::version_text().c_str()); }
