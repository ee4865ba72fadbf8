#include "replay/cassette/recording.h"

namespace retake::replay {

Result<> Recording::count_bytes(size_t count) {
  bytes += count;
  if (bytes <= kMaxRecordedBytes) return {};
  return fail(Error{format("a recording may hold at most {} MiB", kMaxRecordedBytes >> 20)});
}

void Recording::add_problem(const Request& request, const Error& error) {
  // Status 3 would say that nothing was started.
  problems.push_back(
      {.status = error.status == Status::kInconclusive ? error.status : Status::kFailed,
       .summary = format("cannot record {}: {}", describe(request), error.message)});
}

void Recording::learn_from(const HarEntry& entry) {
  credentials.learn(entry.request);
  credentials.learn(entry.reply.headers, entry.reply.body);
  credentials.learn(entry.reply.trailers, "");
  for (const HarEntry::Message& message : entry.messages) credentials.learn({}, message.frame.data);
  const ProtoSchema::Method method = schema.method(entry.request.url.path);
  for (const HarEntry::GrpcMessage& message : entry.grpc_messages) {
    const std::string& type =
        message.turn == GrpcTurn::kClientMessage ? method.input : method.output;
    credentials.learn({}, to_json(schema.decode(message.bytes, type)));
    credentials.learn_json(schema.decode(message.bytes, type, ProtoSchema::Bytes::kAsTheyAre));
  }
}

}  // namespace retake::replay
