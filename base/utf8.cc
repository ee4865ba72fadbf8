#include "base/utf8.h"

#include <iconv.h>

#include <optional>

#include "base/text.h"

namespace retake {
namespace {

constexpr size_t kEscapeSize = 6;

/// The byte that an escape at the start of `text` stands for.
std::optional<char> escaped_byte(std::string_view text) {
  if (text.size() < kEscapeSize || !text.starts_with("<0x") || text[5] != '>') return std::nullopt;
  const std::string_view digits = text.substr(3, 2);
  if (digits.find_first_not_of("0123456789ABCDEF") != std::string_view::npos) return std::nullopt;
  const auto value = parse_integer(digits, 16).value_or(0);
  if (value < 0x80 && value != '<') return std::nullopt;
  return static_cast<char>(value);
}

Result<std::string> convert_to_utf8(std::string& bytes, const char* encoding) {
  iconv_t converter = ::iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return fail_errno("convert from", encoding);
  std::string out(bytes.size() * 2, '\0');
  char* from = bytes.data();
  char* to = out.data();
  size_t from_left = bytes.size();
  size_t to_left = out.size();
  ::iconv(converter, &from, &from_left, &to, &to_left);
  ::iconv_close(converter);
  if (from_left != 0) {
    return fail(Status::kBadInput, "broken {} at byte {}; save the file as UTF-8", encoding,
                bytes.size() - from_left);
  }
  out.resize(out.size() - to_left);
  return out;
}

}  // namespace

Utf8Char decode_utf8(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1, true};
  const Utf8Char invalid{lead, 1, false};
  if (lead < 0xC2 || lead > 0xF4) return invalid;
  const size_t size = lead < 0xE0 ? 2 : (lead < 0xF0 ? 3 : 4);
  if (text.size() < size) return invalid;
  char32_t code = lead & (0x7FU >> size);
  for (size_t i = 1; i < size; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    if ((next & 0xC0) != 0x80) return invalid;
    code = code << 6 | (next & 0x3FU);
  }
  constexpr char32_t kSmallest[] = {0, 0, 0x80, 0x800, 0x10000};
  if (code < kSmallest[size] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) {
    return invalid;
  }
  return {code, size, true};
}

void append_utf8(std::string& out, char32_t code) {
  if (code < 0x80) {
    out += static_cast<char>(code);
    return;
  }
  const int trailing = code < 0x800 ? 1 : (code < 0x10000 ? 2 : 3);
  out += static_cast<char>((0xFF80U >> trailing) | (code >> (6 * trailing)));
  for (int i = trailing - 1; i >= 0; --i)
    out += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3F));
}

bool is_utf8(std::string_view text) {
  for (size_t at = 0; at < text.size();) {
    if (static_cast<unsigned char>(text[at]) < 0x80) {
      ++at;
      continue;
    }
    const Utf8Char next = decode_utf8(text.substr(at));
    if (!next.valid) return false;
    at += next.size;
  }
  return true;
}

size_t character_start(std::string_view text, size_t at) {
  for (int i = 0; i < 3 && at > 0 && at < text.size() && (text[at] & 0xC0) == 0x80; ++i) --at;
  return at;
}

std::string to_lossless(std::string_view bytes) {
  if (!contains(bytes, "<0x") && is_utf8(bytes)) return std::string(bytes);
  std::string out;
  while (!bytes.empty()) {
    const Utf8Char next = decode_utf8(bytes);
    if (!next.valid || escaped_byte(bytes)) {
      out += format("<0x{:02X}>", static_cast<unsigned>(next.code));
    } else {
      out += bytes.substr(0, next.size);
    }
    bytes.remove_prefix(next.size);
  }
  return out;
}

std::string from_lossless(std::string_view text) {
  std::string out;
  for (size_t at = 0; (at = text.find("<0x")) != std::string_view::npos;) {
    const auto byte = escaped_byte(text.substr(at));
    out.append(text.substr(0, at)) += byte.value_or('<');
    text.remove_prefix(at + (byte ? kEscapeSize : 1));
  }
  return out.append(text);
}

Result<std::string> decode_saved_text(std::string bytes) {
  using namespace std::string_view_literals;
  // iconv takes the byte order from the BOM.
  if (bytes.starts_with("\xFF\xFE\0\0"sv) || bytes.starts_with("\0\0\xFE\xFF"sv))
    return convert_to_utf8(bytes, "UTF-32");
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"))
    return convert_to_utf8(bytes, "UTF-16");
  if (contains(std::string_view(bytes).substr(0, 2), "\0"sv)) {
    return fail(Status::kBadInput,
                "it starts with a NUL byte, as UTF-16 without a BOM does; save the file as UTF-8");
  }
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  return bytes;
}

}  // namespace retake
