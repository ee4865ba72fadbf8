// Node's fetch ignores proxy variables. retake preloads this where a run has no network of its
// own, so that connections to other hosts go to the replay server.
"use strict";
const net = require("net");
const port = Number(process.env.RETAKE_PROXY_PORT);
const direct = (process.env.no_proxy || "").split(",");
const connect = net.Socket.prototype.connect;
net.Socket.prototype.connect = function (...given) {
  const [options, ...rest] = Array.isArray(given[0]) ? given[0] : given;
  const named = options && typeof options === "object" && !options.path && options.host;
  if (!port || !named || direct.includes(options.host)) return connect.apply(this, given);
  const redirected = { ...options, host: "127.0.0.1", port, family: 4 };
  return connect.call(this, redirected, ...rest.filter(Boolean));
};
