#include "pty/typed_keys.h"

#include <gtest/gtest.h>

#include <vector>

namespace retake::pty {
namespace {

using TypedKeys = std::vector<std::string_view>;

TypedKeys typed_keys_of(std::string_view text) {
  TypedKeys keys;
  for (; !text.empty(); text.remove_prefix(keys.back().size()))
    keys.push_back(first_typed_key(text));
  return keys;
}

TEST(TypedKeys, ACharacterKeepsWhatJoinsIt) {
  EXPECT_EQ(typed_keys_of("e\u0301日\t\xff"), (TypedKeys{"e\u0301", "日", "\t", "\xff"}));
  EXPECT_EQ(typed_keys_of("👩\u200d💻a"), (TypedKeys{"👩\u200d💻", "a"}));
}

TEST(TypedKeys, AnEscapeSequenceIsOneKey) {
  EXPECT_EQ(typed_keys_of("\033[1;5Ax\033OP\033]11;x\033\\\033b"),
            (TypedKeys{"\033[1;5A", "x", "\033OP", "\033]11;x\033\\", "\033b"}));
  EXPECT_EQ(typed_keys_of("\033[1"), (TypedKeys{"\033[1"}));
}

TEST(TypedKeys, EscapeBeforeOtherKeysIsItsOwn) {
  EXPECT_EQ(typed_keys_of("\033:q\033Ox"), (TypedKeys{"\033", ":", "q", "\033", "O", "x"}));
}

}  // namespace
}  // namespace retake::pty
