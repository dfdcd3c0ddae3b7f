// Loaded into the conformance suite, whose mock servers would otherwise listen on every interface.
import dns from "node:dns";
import { Server } from "node:net";

const { lookup } = dns;
const listen = Reflect.get(Server.prototype, "listen");

Server.prototype.listen = function (port, ...rest) {
  if (typeof port !== "number" || typeof rest[0] === "string") return listen.call(this, port, ...rest);
  // The suite reads its port right after this call, so the host's look-up must not wait a turn.
  dns.lookup = (address, _options, done) => done(null, [{ address, family: 4 }]);
  try {
    return listen.call(this, port, "127.0.0.1", ...rest);
  } finally {
    dns.lookup = lookup;
  }
};
