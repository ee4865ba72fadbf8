// The bytes of a gRPC call, of a message, and of a descriptor set.
#include "replay/grpc/schema.h"
#include "replay/secrets/stand_ins.h"
#include "tests/fuzz/fuzzing.h"

namespace retake::fuzz {

void try_input(std::string_view input) {
  const size_t piece = take_byte(input) + 1;
  replay::GrpcFraming whole("gzip", 1000);
  replay::GrpcFraming in_pieces("gzip", 1000);
  size_t count = 0;
  for (size_t at = 0; at < input.size(); at += piece)
    count += in_pieces.decode(input.substr(at, piece)).size();
  require(whole.decode(input).size() == count, "how a call's bytes are split changes no message");

  const replay::TextMap unchanged = [](std::string_view text) { return std::string(text); };
  require(replay::map_proto_strings(input, unchanged) == input,
          "a message without a secret keeps its bytes");
  const replay::ProtoSchema schema =
      replay::ProtoSchema::read(input).value_or(replay::ProtoSchema());
  for (const char* type : {"", ".a"}) (void)schema.encode(schema.decode(input, type), type);

  replay::SecretIndex index;
  index.add(input.substr(0, piece));
  replay::StandIns stand_ins(index, 0);
  (void)stand_ins.fill(stand_ins.mark(input));
}

}  // namespace retake::fuzz
