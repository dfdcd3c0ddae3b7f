// Loaded into the conformance suite, whose mock servers would otherwise listen on every interface.
import { Server } from "node:net";

const listen = Reflect.get(Server.prototype, "listen");
Server.prototype.listen = function (port, ...rest) {
  const namesNoHost = typeof port === "number" && typeof rest[0] !== "string";
  return listen.call(this, port, ...(namesNoHost ? ["127.0.0.1"] : []), ...rest);
};
