// A small chat tool on the official client. It knows nothing of retake.
const { Anthropic } = require("@anthropic-ai/sdk");

const stream = new Anthropic().messages.stream({
  model: "example-model",
  max_tokens: 100,
  messages: [{ role: "user", content: process.argv[2] }],
});
stream.on("text", (text) => process.stdout.write(text));
stream.finalMessage().then((message) => console.log(`\n[${message.stop_reason}]`));
